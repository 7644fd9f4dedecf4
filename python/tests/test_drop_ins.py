import math
import weakref

import pytest
import torch

import samebits
from calls import PAGE, bits, call_of, moved
from samebits import deep_gemm, sglang, vllm


def test_sglang_scatters_the_accepted_steps(device):
    dst, src = torch.zeros(2, 5, 3, device=device), torch.randn(2, 3, 4, 3, device=device)
    slots, steps, rows = moved(list(torch.tensor([[4, 1, 0], [2, -1, 3], [2, 0, 1]])), device)
    expected = dst.clone()
    expected[:, 4], expected[:, 0] = src[:, 0, 2], src[:, 2, 3]
    sglang.fused_mamba_state_scatter_with_mask(dst, src, dst_indices_raw=slots, step_indices_raw=steps)
    assert torch.equal(dst, expected)
    expected[:, 4], expected[:, 0] = src[:, 2, 2], src[:, 1, 3]
    sglang.fused_mamba_state_scatter_with_mask(dst, src, slots, steps, src_indices_raw=rows)
    assert torch.equal(dst, expected)


def test_sglang_translates_through_a_proxy(device):
    mapping, locations = moved((torch.arange(100, 132), torch.tensor([17, -2, 18]).int()), device)
    slots = sglang.translate_padded_hisparse_locations(weakref.proxy(mapping), locations)
    assert (slots.tolist(), slots.dtype) == ([117, -2, 118], torch.int64)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_vllm_scatters_all_but_the_null_block(device, dtype):
    state, src = torch.zeros(4, 2, 8, dtype=dtype, device=device), torch.randn(3, 2, 8, device=device)
    expected = state.clone()
    expected[3], expected[1] = src[0], src[2]
    vllm.scatter_states(state, src, torch.tensor([3, 0, 1], device=device))
    assert torch.equal(state, expected)


@pytest.mark.parametrize("dtype", [None, torch.bfloat16])
def test_vllm_gathers_and_casts(device, dtype):
    state, indices, has = moved(
        (torch.randn(4, 8), torch.tensor([0, 2]), torch.tensor([True, False])), device
    )
    expected = torch.stack([state[0], torch.zeros_like(state[0])]).to(dtype)
    assert bits(vllm.gather_initial_states(state, indices, has, dtype=dtype)) == bits(expected)


def test_vllm_topk_clamps_to_max_seq_len(device):
    logits, lengths = moved((torch.arange(20.0).view(2, 10), torch.tensor([[1, 9]]).int()), device)
    output = torch.zeros(2, 2, dtype=torch.int32, device=device)
    vllm.persistent_topk(logits, lengths, output, torch.empty(0), 2, 6)
    assert output.tolist() == [[0, -1], [4, 5]]


@pytest.mark.parametrize("width", [0, 20, 3 * PAGE])
def test_vllm_logits_have_the_width_asked_for(width):
    call = call_of("paged_mqa_logits")
    tensors = (call[name] for name in ("q", "cache", "weights", "lengths", "page_table"))
    logits = vllm.fp8_paged_mqa_logits_cpu(*tensors, PAGE, width)
    assert bits(logits) == bits(samebits.paged_mqa_logits(**call)[:, :width])


def test_deep_gemm_paged_logits(device):
    call = call_of("paged_mqa_logits", device) | {"arithmetic": "native"}
    q, cache = call["q"].view(torch.float8_e4m3fn)[:, None], call["cache"].view(-1, PAGE, 1, 132)
    lengths = call["lengths"][:, None]
    schedule = deep_gemm.get_paged_mqa_logits_metadata(lengths, PAGE, 132)
    arguments = q, cache, call["weights"], lengths, call["page_table"], schedule, 100
    expected = samebits.paged_mqa_logits(**call, width=100)
    assert bits(deep_gemm.fp8_paged_mqa_logits(*arguments, clean_logits=True)) == bits(expected)
    dirty, inside = deep_gemm.fp8_paged_mqa_logits(*arguments), expected != -math.inf
    assert torch.equal(dirty[inside], expected[inside])
    assert dirty.stride() == (256, 1)


def test_deep_gemm_prefill_logits(device):
    call = call_of("mqa_logits", device) | {"arithmetic": "native"}
    call["starts"] = starts = call["starts"].clamp(min=0)
    ends = (starts + call["lengths"]).clamp(max=40)
    arguments = call["q"], (call["keys"], call["scales"]), call["weights"], starts, ends
    expected = samebits.mqa_logits(**call)
    assert bits(deep_gemm.fp8_mqa_logits(*arguments, clean_logits=True)) == bits(expected)
    compressed = deep_gemm.fp8_mqa_logits(*arguments, max_seqlen_k=45)
    assert compressed.shape == (6, 45)
    for row, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        assert torch.equal(compressed[row, : end - start], expected[row, start:end])


def test_drop_ins_compile_whole(device):
    def step(state, src, indices):
        vllm.scatter_states(state, src, indices)
        return vllm.gather_initial_states(state, indices, indices > 0)

    eager, traced = call_of("scatter_states", device), call_of("scatter_states", device)
    compiled = torch.compile(step, fullgraph=True, backend="aot_eager")
    assert bits([compiled(**traced), traced]) == bits([step(**eager), eager])
