"""A valid call of each op, and ways to compare results bit for bit."""

import subprocess
import sys

import ml_dtypes
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import samebits

PAGE = 16


def codes(*shape):
    """Finite e4m3 values, as bytes."""
    return torch.randn(shape).to(torch.float8_e4m3fn).view(torch.uint8)


def filled_cache(pages):
    scales = torch.rand(pages, PAGE).view(torch.uint8)
    return torch.cat([codes(pages, PAGE * 128), scales], dim=1)


def _calls(rows):
    lengths = torch.randint(1, 3 * PAGE, (rows,), dtype=torch.int32)
    table = torch.randint(0, 7, (rows, 3), dtype=torch.int32)
    picks = torch.randint(-1, 9, (rows,))
    logits = {"q": codes(rows, 4, 128), "weights": torch.randn(rows, 4), "arithmetic": "portable"}
    prefill = logits | {"keys": codes(40, 128), "scales": torch.rand(40), "starts": picks, "lengths": lengths}
    return {
        "mamba_state_scatter": {
            "dst": [torch.randn(2, 8, 5), torch.randn(2, 8, 3).bfloat16()],
            "src": [torch.randn(2, rows, 3, 5), torch.randn(2, rows, 3, 3)],
            "slots": [picks, torch.randint(0, 8, (rows,))],
            "steps": [torch.randint(0, 3, (rows,)), torch.randint(-1, 3, (rows,))],
        },
        "scatter_states": {"state": torch.randn(8, 5, 2), "src": torch.randn(rows, 5, 2), "indices": picks},
        "gather_states": {
            "state": torch.randn(8, 5, 2).bfloat16(),
            "indices": picks,
            "has_state": picks != 3,
        },
        "translate_slots": {"mapping": torch.randperm(8).int(), "locations": table.long() - 1},
        "topk": {"scores": torch.randn(rows, 50)[:, 1:], "lengths": lengths, "k": 7},
        "paged_mqa_logits": logits
        | {"cache": filled_cache(7), "lengths": lengths, "page_table": table, "page_size": PAGE},
        "mqa_logits": prefill,
        "store_keys": {
            "cache": filled_cache(2),
            "keys": torch.randn(rows, 128).bfloat16(),
            "slots": picks * 3,
            "page_size": PAGE,
        },
        "select_tokens": prefill | {"k": 7},
    }


OPS = list(samebits._native.OPS)


def call_of(op, device="cpu", rows=6):
    """Keyword arguments, the same each time."""
    torch.manual_seed(rows)
    return moved(_calls(rows)[op], device)


def moved(tree, device):
    return tree_map_only(torch.Tensor, lambda tensor: tensor.to(device), tree)


def as_numpy(tensor):
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.uint16).numpy().view(ml_dtypes.bfloat16)
    return tensor.numpy()


def bits(tree):
    def of(tensor):
        if not isinstance(tensor, torch.Tensor):
            return str(tensor.dtype), tensor.shape, tensor.tobytes()
        return of(as_numpy(tensor.detach().cpu()))

    return [of(leaf) for leaf in tree_leaves(tree) if hasattr(leaf, "shape")]


def outcome(function, call, **more):
    """All that a call returns or may have changed."""
    return bits([function(**call, **more), call])


def reference(op, rows=6, **more):
    return outcome(getattr(samebits, op), call_of(op, rows=rows), backend="reference", **more)


def python(*words, **options):
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, **options)
