import inspect
import math
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_map_only

import samebits
from calls import OPS, PAGE, as_numpy, bits, call_of, moved, outcome, reference


@pytest.mark.parametrize("op", OPS)
def test_each_op_of_the_library_has_a_function_with_its_fields(op):
    function, fields = getattr(samebits, op), samebits._native.OPS[op].fields
    parameters = inspect.signature(function).parameters.values()
    positional = [one.name for one in parameters if one.kind == one.POSITIONAL_OR_KEYWORD]
    assert positional == [field.name for field in fields if field.kind != "output"]
    assert op in samebits.__all__
    assert function.__doc__


@pytest.mark.parametrize("op", OPS)
def test_tensors_give_the_references_bits(op, device):
    assert outcome(getattr(samebits, op), call_of(op, device)) == reference(op)


@pytest.mark.parametrize("op", OPS)
def test_arrays_give_the_references_bits_as_arrays(op):
    call = tree_map_only(torch.Tensor, as_numpy, call_of(op))
    result = getattr(samebits, op)(**call)
    assert result is None or type(result) is np.ndarray
    assert bits([result, call]) == reference(op)


@pytest.mark.parametrize("op", OPS)
def test_proxies_stand_for_their_tensors(op, device):
    call = call_of(op, device)
    result = getattr(samebits, op)(**tree_map_only(torch.Tensor, weakref.proxy, call))
    assert bits([result, call]) == reference(op)


@pytest.mark.parametrize("op", [op for op in OPS if samebits._native.OPS[op].outputs])
def test_out_is_written_in_place_and_returned(op, device):
    call = call_of(op, device)
    new = getattr(samebits, op)(**call)
    assert new.device.type == device
    padded = torch.full((2, *new.shape), 7, dtype=new.dtype, device=device).transpose(0, 1).contiguous()
    out = padded[:, 0]
    assert getattr(samebits, op)(**call, **({"fill_tail": True} if "logits" in op else {}), out=out) is out
    assert bits(out) == bits(new)
    assert (padded[:, 1] == 7).all()


def test_select_tokens_is_topk_of_the_logits(device):
    call = call_of("paged_mqa_logits", device)
    options = {"k": 7, "ties": "highest", "values": True}
    pages = {"page_table": call["page_table"], "page_size": PAGE}
    composed = samebits.topk(samebits.paged_mqa_logits(**call), call["lengths"], **pages, **options)
    assert len(composed) == 3
    assert bits(samebits.select_tokens(**call, **options)) == bits(composed)


def test_topk_is_a_stable_sort(device):
    scores = torch.randint(0, 50, (3, 5000), device=device).bfloat16()
    best = scores.sort(descending=True, stable=True).indices[:, :2048].sort().values
    assert torch.equal(samebits.topk(scores, k=2048), best.int())


def test_topk_returns_the_outputs_that_are_asked_for(device):
    scores, table = moved((torch.tensor([[1.0, 5, 3, 3]]), torch.tensor([[9, 4]])), device)
    paged = {"k": 2, "page_table": table, "page_size": 2}

    def listed(outputs):
        return [output[0].tolist() for output in outputs]

    assert samebits.topk(scores, k=2, ties="highest").tolist() == [[1, 3]]
    assert listed(samebits.topk(scores, k=2, values=True)) == [[1, 2], [5, 3]]
    assert listed(samebits.topk(scores, **paged)) == [[1, 2], [19, 8]]
    assert samebits.topk(scores, **paged, indices=False).tolist() == [[19, 8]]
    wide = torch.zeros(1, 2, dtype=torch.int64, device=device)
    outputs = samebits.topk(scores, **paged, values=True, slots=wide)
    assert outputs[2] is wide
    assert listed(outputs) == [[1, 2], [5, 3], [19, 8]]


def test_only_new_logits_have_their_tails_filled_unasked(device):
    call = call_of("paged_mqa_logits", device)
    tail = torch.arange(3 * PAGE, device=device) >= call["lengths"][:, None]
    assert torch.equal(samebits.paged_mqa_logits(**call) == -math.inf, tail)
    out = torch.full(tail.shape, 1e30, device=device)
    assert torch.equal(samebits.paged_mqa_logits(**call, out=out) == 1e30, tail)
    assert samebits.paged_mqa_logits(**call, width=5).shape == (6, 5)


def test_e4m3_tensors_are_their_bytes(device):
    call = call_of("paged_mqa_logits", device)
    as_bytes = samebits.paged_mqa_logits(**call)
    call["q"] = call["q"].view(torch.float8_e4m3fn)
    assert bits(samebits.paged_mqa_logits(**call)) == bits(as_bytes)


@pytest.mark.parametrize("name", samebits._native.DTYPES[1:])
def test_every_dtype_comes_back_as_itself(name, device):
    dtype = getattr(torch, {"e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}.get(name, name))
    raw = torch.randint(0, 2, (4, 16), dtype=torch.uint8, device=device)
    gathered = samebits.gather_states(raw.view(dtype), torch.tensor([3, 0], device=device))
    assert gathered.dtype == dtype
    assert torch.equal(gathered.view(torch.uint8), raw[[3, 0]])


def test_empty_tensors_are_fine(device):
    assert samebits.topk(torch.empty(0, 9, device=device), k=4).shape == (0, 4)
    assert samebits.topk(torch.empty(1, 0, device=device), k=2).tolist() == [[-1, -1]]
    assert samebits.topk(np.empty((2, 3), np.float32), k=0).shape == (2, 0)


def test_a_pool_may_pass_the_limit_of_a_case_file(device):
    pool = torch.arange(4.0, device=device).expand(1 << 33, 4)
    assert samebits.gather_states(pool, torch.tensor([1 << 32], device=device)).tolist() == [[0, 1, 2, 3]]


def test_parameters_and_numpy_scalars_are_taken():
    scores = torch.nn.Parameter(torch.tensor([[1.0, 3, 2]]))
    indices, values = samebits.topk(scores, k=np.int64(1), values=np.True_)
    assert (indices.tolist(), values.tolist(), values.requires_grad) == ([[1]], [[3]], False)


def test_a_read_only_array_is_read_and_never_written():
    locations = np.broadcast_to(np.int32(1), (3,))
    assert samebits.translate_slots(np.array([5, 6]), locations).tolist() == [6, 6, 6]
    frozen = np.frombuffer(bytes(24), np.int64)
    with pytest.raises(ValueError, match="translate_slots: out: expected a writable array"):
        samebits.translate_slots(np.array([5, 6]), locations, out=frozen)
    assert not frozen.any()


SCORES = torch.zeros(2, 8)
BAD_CALLS = [
    ({"k": -1}, ValueError, "k: expected 0 to 65536, got -1"),
    ({"k": 1 << 40}, ValueError, "k: expected 0 to 65536"),
    ({"k": 1 << 70}, (ValueError, TypeError), "k: expected a 64-bit integer"),
    ({"k": None}, TypeError, "k: expected a 64-bit integer, got None"),
    ({"k": 2.0}, TypeError, "k: expected a 64-bit integer, got a float"),
    ({"scores": None}, TypeError, "scores: expected a tensor, got None"),
    ({"scores": [[1.0]]}, TypeError, "scores: expected a tensor, got a sequence"),
    ({"scores": b"12345678" * 5}, TypeError, "scores: expected a PyTorch tensor, a NumPy array or a scalar"),
    ({"scores": SCORES.double()}, ValueError, "scores: expected dtype float32 or .*, got float64"),
    ({"scores": SCORES.to(torch.complex128)}, TypeError, "scores: expected one of the dtypes"),
    ({"scores": SCORES[0]}, ValueError, "scores: expected rank 2, got 1"),
    ({"scores": torch.zeros([1] * 9)}, ValueError, "scores: expected rank 0 to 8, got 9"),
    ({"scores": torch.zeros(1).expand(1 << 31, 1 << 31)}, ValueError, "scores: expected a view of at most"),
    ({"scores": SCORES[:, ::2]}, ValueError, "scores: expected a dense last dimension"),
    ({"scores": SCORES.to_sparse()}, TypeError, "scores: expected a plain strided tensor"),
    ({"scores": SCORES.numpy()[::-1]}, ValueError, "scores: expected no negative stride"),
    ({"scores": np.zeros((2, 8), ">f4")}, ValueError, "scores: expected this machine's byte order"),
    ({"scores": np.zeros((2, 8), "f4,u1")["f0"]}, ValueError, "scores: expected strides of whole elements"),
    ({"scores": np.zeros((2, 8), object)}, TypeError, "scores: expected one of the dtypes"),
    ({"lengths": torch.tensor([1, 2, 3])}, ValueError, "lengths: expected 2 values"),
    ({"ties": "middle"}, ValueError, "ties: expected lowest or highest, got .middle."),
    ({"slots": True}, ValueError, "slots: these arguments give no such output"),
    ({"backend": "fastest"}, ValueError, "backend: expected one of auto, reference, generic"),
    ({"backend": "cuda"}, ValueError, "backend: expected one for tensors on the CPU, got cuda"),
]


@pytest.mark.parametrize(("change", "error", "message"), BAD_CALLS)
@pytest.mark.parametrize("out", [None, torch.full((2, 2), 7, dtype=torch.int32)])
def test_a_bad_call_is_refused_with_nothing_written(change, error, message, out):
    with pytest.raises(error, match=f"^topk: {message}"):
        samebits.topk(**{"scores": SCORES, "k": 2, **change}, out=out)
    assert out is None or (out == 7).all()


def test_errors_name_a_member_of_a_sequence():
    call = call_of("mamba_state_scatter")
    with pytest.raises(TypeError, match=r"src\.1: expected a tensor, got None"):
        samebits.mamba_state_scatter(**call | {"src": [call["src"][0], None]})
    with pytest.raises(ValueError, match="slots: expected 1 to 4 tensors, got 6"):
        samebits.mamba_state_scatter(**call | {"slots": call["slots"] * 3})
    assert bits(call) == bits(call_of("mamba_state_scatter"))


def test_threads_may_call_at_once(device):
    scores = [torch.randn(2, 100_000) for _ in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda one: samebits.topk(one.to(device), k=5000), scores))
    assert bits(results) == bits([samebits.topk(one, k=5000, backend="reference") for one in scores])
