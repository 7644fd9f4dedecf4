import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.utils._pytree import tree_leaves

import samebits
from calls import OPS, bits, call_of, moved, reference

pytestmark = pytest.mark.usefixtures("gpu")


def scatter_with_workspace(seed):
    """Over 1,024 writes resolve their duplicates in a workspace."""
    generator = torch.Generator().manual_seed(seed)
    indices = torch.randint(0, 3000, (200_000,), generator=generator)
    call = torch.zeros(3000, 4), torch.randn(200_000, 4, generator=generator), indices
    on_gpu = moved(call, "cuda")
    samebits.scatter_states(*call, backend="reference")
    return on_gpu, call[0]


def test_a_call_waits_its_turn_on_the_current_stream():
    scores, ramp = torch.zeros(1, 4096, device="cuda"), torch.arange(4096.0, device="cuda")
    samebits.topk(scores, k=1)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        scores.copy_(ramp)
        assert samebits.topk(scores, k=1).tolist() == [[4095]]


def test_streams_and_threads_share_no_workspace():
    calls = [scatter_with_workspace(seed) for seed in range(4)]
    torch.cuda.synchronize()
    allocations = torch.cuda.memory_stats()["allocation.all.allocated"]
    in_use = torch.cuda.memory_allocated()

    def repeat(call):
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(50):
                samebits.scatter_states(*call[0])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(repeat, calls))
    torch.cuda.synchronize()
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == allocations + 200
    assert torch.cuda.memory_allocated() == in_use
    assert bits([on_gpu[0] for on_gpu, _ in calls]) == bits([expected for _, expected in calls])


def test_every_op_runs_from_several_threads_and_streams_at_once():
    sizes = (6, 40, 150, 1100)
    calls = {rows: [(op, call_of(op, "cuda", rows)) for op in OPS] for rows in sizes}
    torch.cuda.synchronize()

    def repeat(rows):
        with torch.cuda.stream(torch.cuda.Stream()):
            rounds = [[getattr(samebits, op)(**call) for op, call in calls[rows]] for _ in range(20)]
            return [
                [bits([result, call]) for result, (_, call) in zip(one, calls[rows], strict=True)]
                for one in rounds
            ]

    with ThreadPoolExecutor(len(sizes)) as pool:
        for rows, rounds in zip(sizes, pool.map(repeat, sizes), strict=True):
            assert rounds == [[reference(op, rows) for op in OPS]] * 20


def test_a_graph_keeps_its_workspace():
    call, expected = scatter_with_workspace(0)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        samebits.scatter_states(*call)
    torch.cuda.empty_cache()
    bystanders = [torch.full((1 << power,), 7, device="cuda") for power in range(10, 22)]
    graph.replay()
    assert bits(call[0]) == bits(expected)
    assert all((tensor == 7).all() for tensor in bystanders)


@pytest.mark.parametrize("op", OPS)
def test_a_graph_replays_on_new_contents(op):
    call = call_of(op, "cuda")
    tensors = [leaf for leaf in tree_leaves(call) if isinstance(leaf, torch.Tensor)]
    contents = [tensor.clone() for tensor in tensors]
    for tensor in tensors:
        tensor.zero_()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = getattr(samebits, op)(**call)
    for tensor, values in zip(tensors, contents, strict=True):
        tensor.copy_(values)
    graph.replay()
    assert bits([result, call]) == reference(op)


def test_tensors_on_two_devices_are_refused():
    message = "lengths: expected a tensor on GPU 0 like scores, got one on the CPU"
    with pytest.raises(ValueError, match=re.escape(message)):
        samebits.topk(torch.zeros(1, 4, device="cuda:0"), torch.tensor([4]), 2)


def test_pinned_memory_is_the_cpus():
    assert samebits.topk(torch.tensor([[1.0, 2]]).pin_memory(), k=1).tolist() == [[1]]


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="it needs two GPUs")
def test_a_call_runs_on_its_tensors_device():
    indices = samebits.topk(torch.tensor([[1.0, 2]], device="cuda:1"), k=1)
    assert (indices.device.index, indices.tolist(), torch.cuda.current_device()) == (1, [[1]], 0)
