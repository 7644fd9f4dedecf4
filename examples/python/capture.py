"""A first call, and the same call saved for `samebits replay topk.safetensors`."""

import torch

import samebits

scores = torch.randn(2, 8192, device="cuda" if torch.cuda.is_available() else "cpu")
lengths = torch.tensor([8192, 100], device=scores.device)
indices = samebits.topk(scores, lengths, k=2048)  # int32 [2, 2048]: ascending positions, then -1

samebits.save_case("topk.safetensors", "topk", scores, lengths, k=2048, expected=indices)
