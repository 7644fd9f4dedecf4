"""Python's values in the forms that the library reads."""

from __future__ import annotations

import array
import functools
import operator
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from _samebits.memory import LONG_NAMES

from ._native import DTYPES, Op, torch

_SCALARS = frozenset({type(None), bool, int, float, str})
# What may go to tvm-ffi unexamined. It would take a weakref.proxy for the tensor itself.
PLAIN = _SCALARS | {np.ndarray} | ({torch.Tensor} if torch else set())


def described(
    address: int, dtype: str, writable: bool, shape: Sequence[int], strides: Sequence[int]
) -> bytes:
    """A host tensor, for the library to read without DLPack. It refuses a dtype that it lacks."""
    return array.array("q", [address, _dtype_code(dtype), writable, *shape, *strides]).tobytes()


@functools.cache
def _dtype_code(name: str) -> int:
    known = [LONG_NAMES.get(one, one) for one in DTYPES]
    return known.index(name) if name in known else 0


def unwrapped(value: Any) -> Any:
    """With any weakref.proxy replaced by its object."""
    if type(value) in PLAIN:
        return value
    if type(value) in weakref.ProxyTypes:
        return value.__repr__.__self__
    return tuple(map(unwrapped, value)) if isinstance(value, tuple | list) else value


def described_array(values: np.ndarray[Any, Any]) -> bytes:
    """DLPack has no room for a read-only array, nor NumPy's export for the dtypes of ml_dtypes."""
    size = max(values.itemsize, 1)
    if any(stride % size and n > 1 for n, stride in zip(values.shape, values.strides, strict=True)):
        raise ValueError(f"expected strides of whole elements, got {list(values.strides)} bytes")
    if not values.dtype.isnative:
        raise ValueError(f"expected this machine's byte order, got dtype {values.dtype.str}")
    strides = [stride // size for stride in values.strides]
    return described(values.ctypes.data, values.dtype.name, values.flags.writeable, values.shape, strides)


def has_view(value: Any) -> bool:
    """False for a PyTorch tensor that is no pointer with strides, and for a sequence that holds one."""
    if isinstance(value, tuple | list):
        return all(map(has_view, value))
    if not (torch and isinstance(value, torch.Tensor)):
        return True
    return value.layout == torch.strided and not (value.is_nested or value.is_quantized or value.is_meta)


def _readable(value: Any) -> Any:
    if torch and isinstance(value, torch.Tensor):
        if not has_view(value):
            raise TypeError("expected a plain strided tensor, got a sparse, nested, quantized or meta one")
        return value
    if isinstance(value, np.ndarray):
        return described_array(value)
    if isinstance(value, tuple):
        return tuple(map(_readable, value))
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and not -(1 << 63) <= value < 1 << 63:
        raise ValueError(f"expected a 64-bit integer, got {value}")
    if type(value) in _SCALARS:
        return value
    if isinstance(value, int | str):  # an enum
        return operator.index(value) if isinstance(value, int) else str.__str__(value)
    kind = type(value).__name__
    raise TypeError(f"expected a PyTorch tensor, a NumPy array or a scalar, got {kind}")


def readable(op: Op, values: Sequence[Any]) -> list[Any]:
    """A call's unwrapped values, whatever their types."""
    converted: list[Any] = []
    try:
        for value in values:
            converted.append(_readable(value))  # noqa: PERF401
    except (TypeError, ValueError) as error:
        raise type(error)(f"{op.name}: {op.names[len(converted)]}: {error}") from None
    return converted
