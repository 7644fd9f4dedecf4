"""Times torch.topk on a GPU, by the method of `samebits bench`."""

import re
import statistics

import torch

from kernels import Timing

K = 2048


def _median_us(rows: int, length: int) -> float:
    cache_bytes = torch.cuda.get_device_properties(0).L2_cache_size
    size = rows * (4 * length + 12 * K)
    calls = min(max((4 << 30) // size, 4), 128)
    sets = min(1 + 8 * cache_bytes // size, calls)
    flush = torch.ones(cache_bytes)
    scores = torch.randn(sets, rows, length)
    values, indices = torch.empty(sets, rows, K), torch.empty(sets, rows, K, dtype=torch.int64)

    def call(i: int) -> None:
        torch.topk(scores[i], K, sorted=False, out=(values[i], indices[i]))

    call(0)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()  # torch.cuda.graph() would also empty the allocator, for every cell
    for i in range(calls):
        call(i % sets)
    graph.capture_end()
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    samples = []
    for _ in range(10):
        flush.sum()  # a write would leave dirty lines for the timed calls to evict
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        samples.append(1e3 * start.elapsed_time(end) / calls)
    return statistics.median(samples[1:])


def time(cell: str) -> Timing | None:
    """It takes only full rows."""
    if shape := re.fullmatch(r"(\d+)x(\d+)", cell):
        with torch.device("cuda"), torch.cuda.stream(torch.cuda.Stream()):
            return Timing(_median_us(*map(int, shape.groups())))
    return None
