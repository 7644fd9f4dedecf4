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

import graphs
import samebits
import workloads
from kernels import Command, Timing
from page import Settings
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


def _outputs(op: str, work: Workload) -> dict[str, torch.Tensor]:
    parameters = inspect.signature(getattr(samebits, op)).parameters
    return {name if name in parameters else "out": tensor for name, tensor in work.outputs.items()}


def _from_cpp(command: Command, op: str, work: Workload, backend: str) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        case = str(Path(folder, "call.safetensors"))
        samebits.save_case(case, op, *work.inputs, **_outputs(op, work))
        (timing,) = command.bench(
            case, f"--backend={backend}", f"--threads={len(os.sched_getaffinity(0))}"
        ).values()
    return timing


def _calls(op: str, work: Workload) -> dict[str, Call]:
    operator = getattr(torch.ops.samebits, f"{op}_into" if work.outputs else op)
    return work.others | {
        "Python": partial(getattr(samebits, op), *work.inputs, **_outputs(op, work)),
        "torch.ops": partial(operator, *work.inputs, **work.outputs),
    }


def time(command: Command, settings: Settings, names: Sequence[str]) -> list[Timing | None]:
    """Python picks its own backend, on the device of the one in `settings`."""
    op, backend = settings["op"], settings["backend"]
    on_gpu = backend.startswith("cuda")

    def new_work() -> Workload:
        with torch.device("cuda" if on_gpu else "cpu"):
            return workloads.of(op, settings["cell"])

    torch.manual_seed(0)
    work = new_work()
    calls = _calls(op, work)

    def time_one(name: str) -> Timing | None:
        if name == "C++":
            return _from_cpp(command, op, work, backend)
        if name not in calls:
            return None
        if settings.get("graph"):
            torch.manual_seed(0)
            return graphs.time(work.size, lambda: _calls(op, new_work())[name])
        return _eager(calls[name], on_gpu)

    return [time_one(name) for name in names]
