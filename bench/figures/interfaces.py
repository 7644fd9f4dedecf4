"""Times an op through each interface that users call."""

import inspect
import os
import statistics
import tempfile
import time as clock
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch

import samebits
import workloads
from kernels import Command, Timing
from workloads import Call, Workload

ROUNDS, MOST_CALLS, ROUND_SECONDS = 15, 300, 0.01


def _eager(call: Call, on_gpu: bool) -> Timing:
    def seconds_each(calls: int) -> float:
        start = clock.perf_counter()
        for _ in range(calls):
            call()
        if on_gpu:
            torch.cuda.synchronize()
        return (clock.perf_counter() - start) / calls

    seconds_each(1)  # Triton compiles now
    calls = min(max(int(ROUND_SECONDS / seconds_each(3)), 1), MOST_CALLS)
    return Timing(1e6 * statistics.median(seconds_each(calls) for _ in range(ROUNDS)))


def _from_cpp(
    command: Command, op: str, work: Workload, backend: str, outputs: dict[str, torch.Tensor]
) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        case = str(Path(folder, "call.safetensors"))
        samebits.save_case(case, op, *work.inputs, **outputs)
        (timing,) = command.bench(
            case, f"--backend={backend}", f"--threads={len(os.sched_getaffinity(0))}"
        ).values()
    return timing


def time(command: Command, op: str, cell: str, backend: str, names: Sequence[str]) -> list[Timing | None]:
    """`cell` holds the workload's sizes, as in "32x24576". Python picks its own backend, on that device."""
    on_gpu = backend.startswith("cuda")
    torch.manual_seed(0)
    with torch.device("cuda" if on_gpu else "cpu"):
        work: Workload = getattr(workloads, op)(*map(int, cell.split("x")))
    function = getattr(samebits, op)
    parameters = inspect.signature(function).parameters
    outputs = {name if name in parameters else "out": tensor for name, tensor in work.outputs.items()}
    operator = getattr(torch.ops.samebits, f"{op}_into" if outputs else op)
    calls = work.others | {
        "Python": partial(function, *work.inputs, **outputs),
        "torch.ops": partial(operator, *work.inputs, **work.outputs),
    }
    timers = {name: partial(_eager, call, on_gpu) for name, call in calls.items()}
    timers["C++"] = partial(_from_cpp, command, op, work, backend, outputs)
    return [timers[name]() if name in timers else None for name in names]
