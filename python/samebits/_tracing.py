"""An op as calls of torch.ops.samebits, for torch.compile and for tensors that hold no data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from ._native import Op


def needs_dispatcher(value: Any) -> bool:
    """Whether a value is or holds a fake tensor, or any other that only PyTorch's dispatcher can serve."""
    if type(value) is tuple:
        return any(map(needs_dispatcher, value))
    if not isinstance(value, torch.Tensor):
        return False
    return bool(value.is_meta or type(value).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__)


def call_operator(op: Op, given: Sequence[Any]) -> Any:
    values = list(given)
    for i, field in enumerate(op.fields):
        if field.count > 1:
            values[i] = [values[i]] if isinstance(values[i], torch.Tensor) else list(values[i])
    if any(isinstance(values[i], torch.Tensor) for i in op.outputs):
        return _call_into(op, values)
    if len(op.outputs) == 1:
        del values[op.outputs[0]]
    result = getattr(torch.ops.samebits, op.name)(*values)
    return _one_or_tuple(result) if len(op.outputs) > 1 else result


def _call_into(op: Op, values: list[Any]) -> Any:
    missing = [i for i in op.outputs if not isinstance(values[i], torch.Tensor)]
    completed = list(values)
    for i in missing:
        only_this = [False if j in op.outputs and j != i else value for j, value in enumerate(values)]
        made = [] if values[i] is False else getattr(torch.ops.samebits, f"_{op.name}_outputs")(*only_this)
        completed[i] = made[0] if made else None
    getattr(torch.ops.samebits, f"{op.name}_into")(*completed)
    return _one_or_tuple([completed[i] for i in op.outputs if completed[i] is not None])


def _one_or_tuple(outputs: Sequence[Any]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs)
