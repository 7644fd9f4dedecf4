"""Decodes a request from its first token on, and checks that another machine selects the same tokens.

With a GPU, every step is a replay of one captured graph, and the CPU is the witness. Without one, the CPU
decodes and the reference is the witness. Usage: decode_loop.py [TOKENS]
"""

import sys
from collections.abc import Callable

import torch

import samebits

PAGE_SIZE, HEADS, K = 64, 64, 2048
QUERIES = 1024  # they repeat, to save memory


class Indexer:
    """One request's cache and length. The same seed gives every device the same model outputs."""

    def __init__(self, tokens: int, device: str, backend: str | None = None) -> None:
        torch.manual_seed(0)
        pages = -(-tokens // PAGE_SIZE)
        page_table = torch.randperm(pages)
        self.backend = backend
        self.keys = torch.randn(tokens, 128, dtype=torch.bfloat16).to(device)
        self.q = torch.randn(QUERIES, HEADS, 128).to(torch.float8_e4m3fn).view(torch.uint8).to(device)
        self.weights = torch.randn(1, HEADS).to(device)
        self.page_table = page_table[None].to(device)
        self.slots = (page_table[:, None] * PAGE_SIZE + torch.arange(PAGE_SIZE)).flatten().to(device)
        self.kv_rows = torch.randperm(pages * PAGE_SIZE).to(device)  # where attention finds each slot
        self.cache = torch.zeros(pages, PAGE_SIZE * 132, dtype=torch.uint8, device=device)
        self.length = torch.zeros(1, dtype=torch.int64, device=device)

    def step(self) -> torch.Tensor:
        """Appends a token, and returns the rows that it attends to. No launch depends on the length."""
        key, slot, q = self.keys[self.length], self.slots[self.length], self.q[self.length % QUERIES]
        samebits.store_keys(self.cache, key, slot, PAGE_SIZE, backend=self.backend)
        self.length += 1
        chosen = samebits.select_tokens(
            q,
            self.weights,
            self.length,
            K,
            self.cache,
            self.page_table,
            PAGE_SIZE,
            arithmetic="portable",
            indices=False,
            backend=self.backend,
        )
        return samebits.translate_slots(self.kv_rows, chosen, backend=self.backend)

    def skip_to(self, length: int) -> None:
        new = slice(int(self.length), length)
        samebits.store_keys(self.cache, self.keys[new], self.slots[new], PAGE_SIZE, backend=self.backend)
        self.length.fill_(length)


def captured_step(indexer: Indexer) -> Callable[[], torch.Tensor]:
    indexer.step()  # PyTorch wants a warm-up
    indexer.length.zero_()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        rows = indexer.step()

    def replay() -> torch.Tensor:
        graph.replay()
        return rows

    return replay


def main() -> None:
    on_gpu = torch.cuda.is_available()
    tokens = int(sys.argv[1]) if sys.argv[1:] else 200_000 if on_gpu else 5000
    decoder = Indexer(tokens, "cuda" if on_gpu else "cpu")
    witness = Indexer(tokens, "cpu", None if on_gpu else "reference")
    step = captured_step(decoder) if on_gpu else decoder.step

    checked = 0
    for length in range(1, tokens + 1):
        rows = step()
        if length in (1, K, K + 1, tokens) or length % 997 == 0:
            witness.skip_to(length - 1)
            assert torch.equal(rows.cpu(), witness.step()), f"they differ at {length} tokens"
            assert int((rows >= 0).sum()) == min(length, K)
            checked += 1
    who = f"{torch.cuda.get_device_name()} and the CPU" if on_gpu else "the CPU and the reference"
    print(f"{tokens} steps: {who} chose the same tokens at all {checked} checked lengths")


if __name__ == "__main__":
    main()
