"""Times calls from Python in a CUDA graph, by the method of `samebits bench`."""

import re
import statistics
from collections.abc import Callable
from functools import partial

import torch

from kernels import Timing
from workloads import Call, K


def time(size: int, new_call: Callable[[], Call]) -> Timing:
    """`new_call` gives a call on tensors of its own, which take `size` bytes."""
    cache_bytes = torch.cuda.get_device_properties(0).L2_cache_size
    count = min(max((4 << 30) // size, 4), 128)
    with torch.device("cuda"), torch.cuda.stream(torch.cuda.Stream()):
        flush = torch.ones(cache_bytes)
        calls = [new_call() for _ in range(min(1 + 8 * cache_bytes // size, count))]
        results = [calls[0]()] * len(calls)  # Triton compiles now
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin()  # torch.cuda.graph() would also empty the allocator, for every cell
        for i in range(count):
            # Results are kept, or every call that allocates one would get the same, cached memory.
            results[i % len(calls)] = calls[i % len(calls)]()
        graph.capture_end()
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        samples = []
        for _ in range(10):
            flush.sum()  # a write would leave dirty lines for the timed calls to evict
            start.record()
            graph.replay()
            end.record()
            end.synchronize()
            samples.append(1e3 * start.elapsed_time(end) / count)
    return Timing(statistics.median(samples[1:]))


def time_torch_topk(cell: str) -> Timing | None:
    """It takes only full rows."""
    if not (shape := re.fullmatch(r"(\d+)x(\d+)", cell)):
        return None
    rows, length = map(int, shape.groups())

    def new_call() -> Call:
        out = torch.empty(rows, K), torch.empty(rows, K, dtype=torch.int64)
        return partial(torch.topk, torch.randn(rows, length), K, sorted=False, out=out)

    return time(rows * (4 * length + 12 * K), new_call)
