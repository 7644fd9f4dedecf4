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


@dataclass
class Workload:
    inputs: Sequence[Any]
    outputs: dict[str, torch.Tensor] = field(default_factory=dict)
    others: dict[str, Call] = field(default_factory=dict)  # "drop-in", "upstream" and "PyTorch"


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


def mamba_state_scatter(layers: int, requests: int, entry: int, sets: int = 1) -> Workload:
    """With two sets there are two pools too."""
    kinds = [(entry, torch.float32), (entry * 3 // 8, torch.bfloat16)][:sets]
    dst = [torch.ones(layers, max(64, 2 * requests), size, dtype=dtype) for size, dtype in kinds]
    src = [torch.ones(layers, requests, 4, size, dtype=dtype) for size, dtype in kinds]
    slots = list(_indices(sets * requests, dst[0].shape[1]).view(sets, -1))
    steps = list(torch.randint(4, (sets, requests), dtype=torch.int32))
    each = [(dst[pair], src[pair], slots[i], steps[i]) for i in range(sets) for pair in range(sets)]
    others = _drop_in(samebits.sglang, "fused_mamba_state_scatter_with_mask", *each)
    return Workload((dst, src, slots, steps), {}, others | {"PyTorch": _in_turn(_index_mamba, each)})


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
