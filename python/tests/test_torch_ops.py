import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch._subclasses import FakeTensorMode

import samebits
from calls import OPS, PAGE, bits, call_of, moved, outcome, reference


@pytest.fixture(autouse=True)
def _nothing_compiled_yet():
    torch.compiler.reset()


def first_output(op):
    table = samebits._native.OPS[op]
    return table.names[table.outputs[0]] if table.outputs else None


@pytest.mark.parametrize("op", OPS)
def test_operators_give_the_references_bits(op, device):
    assert outcome(getattr(torch.ops.samebits, op), call_of(op, device)) == reference(op)


@pytest.mark.parametrize("op", OPS)
def test_opcheck(op, device):
    call = call_of(op, device)
    torch.library.opcheck(getattr(torch.ops.samebits, op), (), call)
    if name := first_output(op):
        out = torch.zeros_like(getattr(samebits, op)(**call))
        torch.library.opcheck(getattr(torch.ops.samebits, f"{op}_into"), (), call | {name: out})


@pytest.mark.parametrize("op", OPS)
def test_one_graph_serves_every_batch_size(op, device):
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(getattr(samebits, op), fullgraph=True, dynamic=True, backend=counter)
    for rows in (11, 13):
        assert outcome(compiled, call_of(op, device, rows)) == reference(op, rows)
    assert counter.frame_count == 1


def test_inductor_keeps_writes_and_their_order(device):
    def step(pools, mamba, topk, best, wide):
        samebits.mamba_state_scatter(**mamba)
        samebits.scatter_states(pools["state"], pools["src"], pools["indices"])
        gathered = samebits.gather_states(pools["state"], pools["indices"])
        table = pools["indices"][:, None].expand(6, 4)
        outputs = samebits.topk(**topk, page_table=table, page_size=PAGE, out=best, values=True, slots=wide)
        return gathered, outputs, torch.ops.samebits.translate_slots(pools["indices"], best)

    def run(function):
        outputs = torch.zeros(6, 7, dtype=torch.int32), torch.zeros(6, 7, dtype=torch.int64)
        calls = [call_of(op, device) for op in ("scatter_states", "mamba_state_scatter", "topk")]
        arguments = [*calls, *moved(outputs, device)]
        return bits([function(*arguments), arguments])

    assert run(torch.compile(step, fullgraph=True)) == run(step)


def test_tensors_without_data_get_outputs_without_data():
    logits = samebits.paged_mqa_logits(**call_of("paged_mqa_logits", "meta"))
    assert (logits.shape, logits.dtype, logits.is_meta) == ((6, 3 * PAGE), torch.float32, True)
    with FakeTensorMode():
        indices, values = samebits.topk(torch.empty(3, 9, dtype=torch.bfloat16), k=4, values=True)
    assert (indices.shape, indices.dtype, values.dtype) == ((3, 4), torch.int32, torch.bfloat16)


def test_an_operator_refuses_a_bad_call_as_the_function_does():
    with pytest.raises(ValueError, match="topk: k: expected 0 to 65536, got -1"):
        torch.ops.samebits.topk(torch.zeros(1, 4), None, -1)
