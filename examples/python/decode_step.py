"""One decode step of a sparse indexer: cache the new keys, score every token, and select the best."""

import torch

import samebits

PAGE_SIZE, K = 64, 2048


def decode_step(
    q: torch.Tensor,  # e4m3 [B, H, 128]
    weights: torch.Tensor,  # float32 [B, H]
    new_keys: torch.Tensor,  # bfloat16 [B, 128]
    new_slots: torch.Tensor,  # [B]
    cache: torch.Tensor,  # uint8 [pages, PAGE_SIZE * 132]
    page_table: torch.Tensor,  # [B, max_pages]
    lengths: torch.Tensor,  # [B], with the new token
) -> torch.Tensor:
    samebits.store_keys(cache, new_keys, new_slots, PAGE_SIZE)
    logits = samebits.paged_mqa_logits(q, cache, weights, lengths, page_table, PAGE_SIZE)
    return samebits.topk(logits, lengths, K, page_table=page_table, page_size=PAGE_SIZE, indices=False)


def random_inputs(device: str) -> tuple[torch.Tensor, ...]:
    """Two requests of 1,000 and 4,000 tokens, in shuffled pages."""
    torch.manual_seed(0)
    batch, heads, pages = 2, 64, 128
    with torch.device(device):
        cache = torch.zeros(pages, PAGE_SIZE * 132, dtype=torch.uint8)
        tokens = pages * PAGE_SIZE
        samebits.store_keys(cache, torch.randn(tokens, 128), torch.arange(tokens), PAGE_SIZE)
        page_table = torch.randperm(pages).view(batch, -1)
        lengths = torch.tensor([1000, 4000])
        last = lengths - 1
        new_slots = page_table[torch.arange(batch), last // PAGE_SIZE] * PAGE_SIZE + last % PAGE_SIZE
        q = torch.randn(batch, heads, 128).to(torch.float8_e4m3fn)
        new_keys = torch.randn(batch, 128, dtype=torch.bfloat16)
        return q, torch.rand(batch, heads), new_keys, new_slots, cache, page_table, lengths


def main() -> None:
    inputs = random_inputs("cuda" if torch.cuda.is_available() else "cpu")
    slots = decode_step(*inputs)
    print("selected tokens:", (slots >= 0).sum(dim=1).tolist())

    compiled = torch.compile(decode_step, fullgraph=True)
    assert torch.equal(compiled(*inputs), slots)

    if slots.is_cuda:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            captured = decode_step(*inputs)
        graph.replay()
        assert torch.equal(captured, slots)


if __name__ == "__main__":
    main()
