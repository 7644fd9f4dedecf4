"""Times eager calls on a GPU, beside the Triton kernels of SGLang and vLLM if those are installed.

A figure is the median of 15 rounds, each the wall time of 300 calls and one synchronisation. The cases are so
small that the host's time is what shows.
"""

import importlib
import statistics
import time
from collections.abc import Callable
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
Call = Callable[[], Any]
Row = tuple[str, Call, Call, Call | None, Call | None]  # a name, then ours, torch.ops, the drop-in, upstream


def microseconds(call: Call, rounds: int = 15, calls: int = 300) -> float:
    times = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / calls * 1e6)
    return statistics.median(times[1:])


def both(module: Any, name: str, *calls: tuple[Any, ...]) -> tuple[Call, Call | None]:
    """The drop-in and upstream's function, each called with every tuple of arguments in turn."""

    def in_turn(function: Callable[..., Any]) -> Call:
        return partial(function, *calls[0]) if len(calls) == 1 else lambda: [function(*one) for one in calls]

    try:
        theirs = in_turn(getattr(importlib.import_module(UPSTREAM[name]), name))
    except ImportError:
        theirs = None
    return in_turn(getattr(module, name)), theirs


def mamba_rows() -> list[Row]:
    name, ops = "fused_mamba_state_scatter_with_mask", torch.ops.samebits
    dst = [torch.zeros(4, 64, 256), torch.zeros(4, 64, 96, dtype=torch.bfloat16)]
    src = [torch.zeros(4, 8, 4, pool.shape[2], dtype=pool.dtype) for pool in dst]
    slots = [torch.arange(8, dtype=torch.int32), torch.arange(8, 16, dtype=torch.int32)]
    steps = [torch.ones(8, dtype=torch.int32), torch.zeros(8, dtype=torch.int32)]
    one = dst[0], src[0], slots[0], steps[0]
    each = [(dst[pair], src[pair], slots[i], steps[i]) for i in range(2) for pair in range(2)]
    return [
        (
            "mamba_state_scatter",
            partial(samebits.mamba_state_scatter, *one),
            partial(ops.mamba_state_scatter, *([tensor] for tensor in one)),
            *both(samebits.sglang, name, one),
        ),
        (
            "mamba_state_scatter, 2 pools, tracked",
            partial(samebits.mamba_state_scatter, dst, src, slots, steps),
            partial(ops.mamba_state_scatter, dst, src, slots, steps),
            *both(samebits.sglang, name, *each),
        ),
    ]


def other_rows() -> list[Row]:
    ops = torch.ops.samebits
    state, rows, has = torch.zeros(64, 6144), torch.zeros(32, 6144), torch.ones(32, dtype=torch.bool)
    indices = torch.arange(1, 33, dtype=torch.int32)
    mapping, locations, slots = torch.arange(1 << 20), torch.arange(1024), torch.arange(1024)
    scores, lengths, best = (
        torch.randn(1, 2048),
        torch.tensor([2048]),
        torch.zeros(1, 2048, dtype=torch.int32),
    )
    return [
        (
            "scatter_states",
            partial(samebits.scatter_states, state, rows, indices),
            partial(ops.scatter_states, state, rows, indices),
            *both(samebits.vllm, "scatter_states", (state, rows, indices)),
        ),
        (
            "gather_states",
            lambda: samebits.gather_states(state, indices, has, out=rows),
            partial(ops.gather_states_into, state, indices, has, rows),
            *both(samebits.vllm, "gather_initial_states", (state, indices, has)),
        ),
        (
            "translate_slots",
            lambda: samebits.translate_slots(mapping, locations, out=slots),
            partial(ops.translate_slots_into, mapping, locations, slots),
            *both(samebits.sglang, "translate_padded_hisparse_locations", (mapping, locations)),
        ),
        (
            "topk",
            lambda: samebits.topk(scores, lengths, 2048, out=best),
            lambda: ops.topk_into(scores, lengths, 2048, indices=best),
            partial(samebits.vllm.persistent_topk, scores, lengths, best, has, 2048, 2048),
            None,
        ),
    ]


def main() -> None:
    with torch.device("cuda"):
        rows = mamba_rows() + other_rows()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; microseconds per call")
    print(f"{'':40}{'samebits':>10}{'torch.ops':>10}{'drop-in':>10}{'upstream':>10}{'ratio':>10}")
    for name, *calls in rows:
        times = [microseconds(call) if call else None for call in calls]
        times.append(times[-1] and times[-1] / times[0])
        print(f"{name:40}" + "".join(f"{one:10.1f}" if one else f"{'-':>10}" for one in times))


if __name__ == "__main__":
    main()
