"""A call of each op on PyTorch tensors, and the other ways to get its result."""

import importlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch

import samebits
import samebits.sglang
import samebits.vllm

UPSTREAM = {
    "fused_mamba_state_scatter_with_mask": "sglang.kernels.ops.mamba.mamba_state_scatter_triton",
    "translate_padded_hisparse_locations": "sglang.kernels.ops.kvcache.hisparse_slot_mapping",
    "scatter_states": "vllm.model_executor.layers.mamba.ops.scatter_states",
    "gather_initial_states": "vllm.model_executor.layers.mamba.ops.gather_initial_states",
}
HEADS, PAGE_SIZE, K = 64, 64, 2048
Call = Callable[[], Any]
Entries = Sequence[tuple[int, torch.dtype]]  # each pool's elements
# The standard cells of `samebits bench`: layers, requests, steps and entries.
MAMBA_CELLS: dict[str, tuple[int, int, int, Entries]] = {
    "small": (32, 48, 5, [(4096, torch.bfloat16), (512, torch.bfloat16)]),
    "model": (36, 32, 4, [(262144, torch.float32), (12288, torch.bfloat16)]),
}


@dataclass
class Workload:
    inputs: Sequence[Any]
    outputs: dict[str, torch.Tensor] = field(default_factory=dict)
    others: dict[str, Call] = field(default_factory=dict)  # "drop-in", "upstream" and "PyTorch"

    @property
    def size(self) -> int:
        """The bytes of its tensors."""
        lists = [one if isinstance(one, list) else [one] for one in (*self.inputs, *self.outputs.values())]
        return sum(one.nbytes for each in lists for one in each if isinstance(one, torch.Tensor))


def _in_turn(function: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> Call:
    return partial(function, *calls[0]) if len(calls) == 1 else lambda: [function(*one) for one in calls]


def _drop_in(module: Any, name: str, *calls: Sequence[Any]) -> dict[str, Call]:
    """Our function, and upstream's Triton kernel if it is installed and the tensors are on a GPU."""
    others = {"drop-in": _in_turn(getattr(module, name), calls)}
    if calls[0][0].is_cuda:
        with suppress(ImportError):
            others["upstream"] = _in_turn(getattr(importlib.import_module(UPSTREAM[name]), name), calls)
    return others


def _indices(count: int, below: int) -> torch.Tensor:
    return torch.randperm(below)[:count].int()


def _index_mamba(dst: torch.Tensor, src: torch.Tensor, slots: torch.Tensor, steps: torch.Tensor) -> None:
    rows = (steps >= 0).nonzero()[:, 0]
    dst[:, slots[rows]] = src[:, rows, steps[rows]]


def _mamba(
    layers: int, requests: int, depth: int, entries: Entries, sets: int, masked: float = 0
) -> Workload:
    """`masked` is the share of the second set's steps that are -1."""
    dst = [torch.ones(layers, max(64, 2 * requests), size, dtype=dtype) for size, dtype in entries]
    src = [torch.ones(layers, requests, depth, size, dtype=dtype) for size, dtype in entries]
    slots = list(_indices(sets * requests, dst[0].shape[1]).view(sets, -1))
    steps = list(torch.randint(depth, (sets, requests), dtype=torch.int32))
    for tracked in steps[1:]:
        tracked[torch.rand(requests) < masked] = -1
    each = [
        (*pools, *indices)
        for indices in zip(slots, steps, strict=True)
        for pools in zip(dst, src, strict=True)
    ]
    others = _drop_in(samebits.sglang, "fused_mamba_state_scatter_with_mask", *each)
    return Workload((dst, src, slots, steps), {}, others | {"PyTorch": _in_turn(_index_mamba, each)})


def mamba_state_scatter(layers: int, requests: int, entry: int, sets: int = 1) -> Workload:
    """With two sets there are two pools too."""
    return _mamba(
        layers, requests, 4, [(entry, torch.float32), (entry * 3 // 8, torch.bfloat16)][:sets], sets
    )


def _pool(rows: int, row_bytes: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Index 0 is left out: vLLM skips it."""
    return (
        torch.ones(2 * rows, row_bytes // 4),
        torch.ones(rows, row_bytes // 4),
        _indices(rows, 2 * rows - 1) + 1,
    )


def scatter_states(rows: int, row_bytes: int) -> Workload:
    state, src, indices = inputs = _pool(rows, row_bytes)
    indexing = {"PyTorch": partial(state.index_copy_, 0, indices.long(), src)}
    return Workload(inputs, {}, _drop_in(samebits.vllm, "scatter_states", inputs) | indexing)


def gather_states(rows: int, row_bytes: int) -> Workload:
    state, out, indices = _pool(rows, row_bytes)
    inputs = state, indices, torch.ones(rows, dtype=torch.bool)
    indexing = {"PyTorch": partial(torch.index_select, state, 0, indices, out=out)}
    return Workload(inputs, {"out": out}, _drop_in(samebits.vllm, "gather_initial_states", inputs) | indexing)


def translate_slots(count: int) -> Workload:
    mapping, locations = inputs = torch.randperm(1 << 20), torch.randint(1 << 20, (count,))
    locations[::8] = -1
    others = _drop_in(samebits.sglang, "translate_padded_hisparse_locations", inputs)
    others["PyTorch"] = lambda: torch.where(locations < 0, locations, mapping[locations])
    return Workload(inputs, {"out": torch.empty_like(locations)}, others)


def _lengths(rows: int, length: int) -> torch.Tensor:
    return torch.full((rows,), length, dtype=torch.int32)


def topk(rows: int, length: int) -> Workload:
    scores, lengths = torch.randn(rows, length), _lengths(rows, length)
    best = torch.empty(rows, K, dtype=torch.int32)
    others: dict[str, Call] = {
        "drop-in": partial(samebits.vllm.persistent_topk, scores, lengths, best, torch.empty(0), K, length),
        "PyTorch": partial(torch.topk, scores, min(K, length), sorted=False),
    }
    return Workload((scores, lengths, K), {"indices": best}, others)


def _e4m3(*shape: int) -> torch.Tensor:
    return torch.randn(*shape, 128).to(torch.float8_e4m3fn)


def store_keys(count: int) -> Workload:
    pages = -(-count // PAGE_SIZE)
    cache = torch.zeros(pages, PAGE_SIZE * 132, dtype=torch.uint8)
    keys = torch.randn(count, 128, dtype=torch.bfloat16)
    return Workload((cache, keys, _indices(count, pages * PAGE_SIZE), PAGE_SIZE))


def paged_mqa_logits(requests: int, length: int) -> Workload:
    pages = requests * -(-length // PAGE_SIZE)
    stored = store_keys(pages * PAGE_SIZE).inputs
    samebits.store_keys(*stored)
    page_table = _indices(pages, pages).view(requests, -1)
    q, weights = _e4m3(requests, HEADS), torch.rand(requests, HEADS)
    inputs = q, stored[0], weights, _lengths(requests, length), page_table, PAGE_SIZE
    return Workload(inputs, {"logits": torch.empty(requests, length)})


def mqa_logits(queries: int, keys: int) -> Workload:
    windows = _lengths(queries, 0), torch.arange(keys - queries, keys, dtype=torch.int32) + 1
    inputs = _e4m3(queries, HEADS), _e4m3(keys), torch.rand(keys), torch.rand(queries, HEADS), *windows
    return Workload(inputs, {"logits": torch.empty(queries, keys)})


def select_tokens(requests: int, length: int) -> Workload:
    q, cache, weights, lengths, *pages = paged_mqa_logits(requests, length).inputs
    slots = torch.empty(requests, K, dtype=torch.int32)
    return Workload(
        (q, weights, lengths, K, cache, *pages), {"indices": torch.empty_like(slots), "slots": slots}
    )


def of(op: str, cell: str) -> Workload:
    """`cell` holds the sizes of the op's function here, as in "32x24576", or names a standard Mamba cell."""
    name, _, tracked = cell.partition("-")
    if name in MAMBA_CELLS:
        return _mamba(*MAMBA_CELLS[name], sets=2 if tracked else 1, masked=0.7)
    return globals()[op](*map(int, cell.split("x")))
