"""SGLang's functions, with the signatures of sglang 1.0.1."""

from __future__ import annotations

import torch

from ._ops import mamba_state_scatter, translate_slots

__all__ = ["fused_mamba_state_scatter_with_mask", "translate_padded_hisparse_locations"]


def fused_mamba_state_scatter_with_mask(
    dst: torch.Tensor,
    src: torch.Tensor,
    dst_indices_raw: torch.Tensor,
    step_indices_raw: torch.Tensor,
    src_indices_raw: torch.Tensor | None = None,
) -> None:
    """`samebits.mamba_state_scatter` for one pool and one set of indices."""
    mamba_state_scatter(dst, src, dst_indices_raw, step_indices_raw, src_indices_raw)


def translate_padded_hisparse_locations(mapping: torch.Tensor, locations: torch.Tensor) -> torch.Tensor:
    """`samebits.translate_slots`."""
    return translate_slots(mapping, locations)
