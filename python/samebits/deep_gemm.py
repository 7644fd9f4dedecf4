"""DeepGEMM's indexer logits, with the signatures of sgl-deep-gemm 0.3.0. On an H100 they have its bits."""

from __future__ import annotations

import torch

from ._ops import mqa_logits, paged_mqa_logits

__all__ = ["fp8_mqa_logits", "fp8_paged_mqa_logits", "get_paged_mqa_logits_metadata"]

_ROW_ALIGNMENT = 256  # elements; kernels that read DeepGEMM's logits count on its aligned rows


def _new_logits(weights: torch.Tensor, width: int) -> torch.Tensor:
    if width < 0:
        raise ValueError(f"expected a width of at least 0, got {width}")
    shape = (weights.shape[0], width)
    strides = ((width + _ROW_ALIGNMENT - 1) // _ROW_ALIGNMENT * _ROW_ALIGNMENT, 1)
    padded = torch.empty(shape[0], strides[0], dtype=torch.float32, device=weights.device)
    return padded if width == strides[0] else padded.as_strided(shape, strides)


def get_paged_mqa_logits_metadata(
    context_lens: torch.Tensor, block_kv: int, num_sms: int, indices: torch.Tensor | None = None
) -> torch.Tensor:
    """A placeholder of the usual shape. The kernel divides its own work, and reads no schedule."""
    return torch.empty(num_sms + 1, 2, dtype=torch.int32, device=context_lens.device)


def fp8_paged_mqa_logits(
    q: torch.Tensor,
    kv_cache: torch.Tensor,
    weights: torch.Tensor,
    context_lens: torch.Tensor,
    block_table: torch.Tensor,
    schedule_meta: torch.Tensor | None,
    max_context_len: int,
    clean_logits: bool = False,
    indices: torch.Tensor | None = None,
) -> torch.Tensor:
    """`samebits.paged_mqa_logits`. Columns past a length are -inf with `clean_logits`, else unwritten."""
    if indices is not None:
        raise ValueError("fp8_paged_mqa_logits: indices: expected None; it is for DeepGEMM's SM100 kernel")
    if kv_cache.ndim != 4:
        raise ValueError(
            "fp8_paged_mqa_logits: kv_cache: expected shape [pages, page_size, 1, 132], "
            f"got {list(kv_cache.shape)}"
        )
    out = _new_logits(weights, max_context_len)
    page_size = kv_cache.shape[1]
    return paged_mqa_logits(
        q, kv_cache, weights, context_lens, block_table, page_size, fill_tail=clean_logits, out=out
    )


def fp8_mqa_logits(
    q: torch.Tensor,
    kv: tuple[torch.Tensor, torch.Tensor],
    weights: torch.Tensor,
    ks: torch.Tensor,
    ke: torch.Tensor,
    clean_logits: bool = False,
    max_seqlen_k: int = 0,
) -> torch.Tensor:
    """`samebits.mqa_logits` over the keys `[ks[m], ke[m])` of `kv = (keys, scales)`.

    The columns outside a window are -inf with `clean_logits`, and else unwritten. With `max_seqlen_k`, the
    result has that many columns and each row begins at its window; the full rows are allocated on the way.
    """
    keys, scales = kv
    if clean_logits and max_seqlen_k:
        raise ValueError("fp8_mqa_logits: expected clean_logits or max_seqlen_k, got both")
    out = _new_logits(weights, keys.shape[0])
    mqa_logits(q, keys, scales, weights, ks, ke - ks, fill_tail=clean_logits, out=out)
    if not max_seqlen_k:
        return out
    compressed = _new_logits(weights, max_seqlen_k)
    if keys.shape[0] > 0:
        columns = ks[:, None] + torch.arange(max_seqlen_k, device=ks.device)
        compressed.copy_(out.gather(1, columns.clamp_(0, keys.shape[0] - 1)))
    return compressed
