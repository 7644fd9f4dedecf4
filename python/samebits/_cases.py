"""Capturing a live call as a case file."""

from __future__ import annotations

import inspect
import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from _samebits.memory import LONG_NAMES, Description, numpy_view, torch_view

from . import _ops
from ._native import Op, library, op_named, torch
from ._values import readable, unwrapped


def save_case(path: str | os.PathLike[str], op: str, *args: Any, expected: Any = None, **kwargs: Any) -> None:
    """Saves a call of `samebits.OP(*args, **kwargs)` for `samebits replay`, and does not run it.

    The safetensors file keeps each tensor's values, strides and alignment. CUDA tensors are copied on the
    current stream, which is waited for. Save an in-place op's call before making it.

    Args:
        expected: What some kernel gave, for `replay` to compare with the reference: the first tensor that the
            op writes, or a dict by name.
    """
    table = op_named(op)
    values = _field_values(table, args, kwargs)
    if expected is not None and not isinstance(expected, Mapping):
        expected = {next(one.name for one in table.fields if one.kind in ("output", "in_place")): expected}
    recorded = {f"expected.{name}": unwrapped(tensor) for name, tensor in (expected or {}).items()}

    def fetch(name: str, number: int, description: str) -> None:
        value = recorded[name] if name in recorded else values[name]
        _copy(f"{op}: {name}", value[number] if isinstance(value, tuple) else value, json.loads(description))

    library.save(os.fsencode(path), op, tuple(expected or ()), fetch, *readable(table, [*values.values()]))


def _field_values(op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    bound = inspect.signature(getattr(_ops, op.name)).bind(*args, **kwargs)
    bound.apply_defaults()
    values = {field.name: unwrapped(bound.arguments.get(field.name)) for field in op.fields}
    if bound.arguments.get("out") is not None:
        values[op.names[op.outputs[0]]] = unwrapped(bound.arguments["out"])
    return values


def _copy(name: str, tensor: Any, to: Description) -> None:
    if not isinstance(tensor, np.ndarray) and not (torch and isinstance(tensor, torch.Tensor)):
        raise TypeError(f"{name}: expected a tensor, got {type(tensor).__name__}")
    dtype, shape = str(tensor.dtype).removeprefix("torch."), list(tensor.shape)
    if dtype != LONG_NAMES.get(to["dtype"], to["dtype"]) or shape != to["shape"]:
        raise ValueError(f"{name}: expected {to['dtype']} {to['shape']}, got {dtype} {shape}")
    if isinstance(tensor, np.ndarray):
        numpy_view(to, tensor.dtype)[...] = tensor
    else:
        torch_view(to, "cpu").copy_(tensor.detach())
