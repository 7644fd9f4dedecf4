"""The library's dtypes and tensor descriptions, as NumPy's and PyTorch's."""

from __future__ import annotations

import ctypes
import functools
from types import SimpleNamespace
from typing import Any, TypedDict

import numpy as np

# Where PyTorch and ml_dtypes have another name than the library's.
LONG_NAMES = {"e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}


class Description(TypedDict):
    address: int
    dtype: str
    shape: list[int]
    strides: list[int]


@functools.cache
def torch_dtype(name: str) -> Any:
    import torch

    return getattr(torch, LONG_NAMES.get(name, name))


@functools.cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    if name not in ("bfloat16", *LONG_NAMES):
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise NotImplementedError(f"NumPy has {name} only with the package ml_dtypes") from None
    return np.dtype(getattr(ml_dtypes, LONG_NAMES.get(name, name)))


def _span(tensor: Description) -> int:
    """The elements from the first to the last."""
    if 0 in tensor["shape"]:
        return 0
    return 1 + sum((n - 1) * stride for n, stride in zip(tensor["shape"], tensor["strides"], strict=True))


def _host_bytes(address: int, count: int) -> Any:
    return (ctypes.c_char * count).from_address(address)


def numpy_view(tensor: Description, dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    if _span(tensor) == 0:
        return np.empty(tensor["shape"], dtype)
    memory = _host_bytes(tensor["address"], _span(tensor) * dtype.itemsize)
    return np.ndarray(tensor["shape"], dtype, memory, strides=[s * dtype.itemsize for s in tensor["strides"]])


def torch_view(tensor: Description, device: str) -> Any:
    import torch

    dtype = torch_dtype(tensor["dtype"])
    count = _span(tensor) * dtype.itemsize
    if count == 0:
        return torch.empty_strided(tensor["shape"], tensor["strides"], dtype=dtype, device=device)
    if device == "cpu":
        memory = torch.frombuffer(_host_bytes(tensor["address"], count), dtype=torch.uint8)
    else:
        interface = {"shape": (count,), "typestr": "|u1", "data": (tensor["address"], False), "version": 2}
        memory = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device=device)
    return memory.view(dtype).as_strided(tensor["shape"], tensor["strides"])
