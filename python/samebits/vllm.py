"""vLLM's functions, with the signatures of vllm 0.36.0."""

from __future__ import annotations

import torch

from . import _ops

__all__ = ["fp8_paged_mqa_logits_cpu", "gather_initial_states", "persistent_topk", "scatter_states"]


def scatter_states(state: torch.Tensor, src: torch.Tensor, indices: torch.Tensor) -> None:
    """`state[indices] = src`, in the state's dtype. Index 0 is vLLM's null block, and is skipped."""
    state, indices = state[1:], indices - 1
    if src.dtype == state.dtype:
        _ops.scatter_states(state, src, indices)
    else:
        _ops.mamba_state_scatter(state[None], src[None, :, None], indices, torch.zeros_like(indices))


# vLLM's layers call this to have the Triton kernel compiled ahead.
scatter_states.register_warmup = lambda *_, **__: None  # type: ignore[attr-defined]


def gather_initial_states(
    state: torch.Tensor,
    indices: torch.Tensor,
    has_initial_state: torch.Tensor,
    dtype: torch.dtype | None = None,
) -> torch.Tensor:
    """`samebits.gather_states`, then a cast if `dtype` is not the state's."""
    gathered = _ops.gather_states(state, indices, has_initial_state)
    return gathered if dtype is None else gathered.to(dtype)


def persistent_topk(
    logits: torch.Tensor,
    lengths: torch.Tensor,
    output: torch.Tensor,
    workspace: torch.Tensor,
    k: int,
    max_seq_len: int,
) -> None:
    """`samebits.topk` into `output`, with each length clamped to `max_seq_len`. `workspace` is not used."""
    if logits.ndim == 2 and 0 <= max_seq_len < logits.shape[1]:
        logits = logits[:, :max_seq_len]
    _ops.topk(logits, lengths, k, out=output)


def fp8_paged_mqa_logits_cpu(
    q_fp8: torch.Tensor,
    kvcache_fp8: torch.Tensor,
    weight: torch.Tensor,
    seq_lens: torch.Tensor,
    page_table: torch.Tensor,
    block_size: int,
    max_seq_len: int,
) -> torch.Tensor:
    """`samebits.paged_mqa_logits` as float32 `[B, max_seq_len]`, with -inf past each length."""
    if max_seq_len == 0:  # to the op, a width of 0 means the page table's
        page_table = page_table[:, :0]
    return _ops.paged_mqa_logits(q_fp8, kvcache_fp8, weight, seq_lens, page_table, block_size, max_seq_len)
