"""Calling a user's function on a case that lies in the harness's memory."""

from __future__ import annotations

import contextlib
import linecache
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np

from .memory import LONG_NAMES, Description, numpy_dtype, numpy_view, torch_view


class Declined(Exception):
    """The function cannot take this case, which then counts as skipped."""


@dataclass
class Kernel:
    function: Callable[..., Any]
    device: str
    tensors: str
    # For each of the op's arguments that the function takes: its parameter, and whether that has a default.
    parameters: dict[str, tuple[str, bool]]
    # The values that it is taken to assume for the optional arguments that it does not take.
    assumed: dict[str, list[Any]]
    outputs: list[str]

    def prepare(self) -> None:
        """Does what is slow the first time, before a call's clock runs."""
        if self.tensors == "torch":
            import torch

            torch.zeros(1, device=self.device)

    def run(self, call: dict[str, Any], stream: int | None) -> None:
        for name, values in self.assumed.items():
            if call[name] not in values:
                raise Declined(f"the function does not take {name}")
        with self._on(stream):
            values_of = {name: self._value(value) for name, value in call.items()}
            keywords = {
                parameter: values_of[name]
                for name, (parameter, has_default) in self.parameters.items()
                if values_of[name] is not None or not has_default
            }
            returned = self.function(**keywords)
            results = dict(enumerate(returned if isinstance(returned, tuple | list) else [returned]))
            for i, name in enumerate(self.outputs):
                if values_of[name] is not None and name not in self.parameters:
                    self._store(name, results.get(i), values_of[name])

    def _on(self, stream: int | None) -> contextlib.AbstractContextManager[Any]:
        if stream is None:
            return contextlib.nullcontext()
        import torch

        return torch.cuda.stream(torch.cuda.ExternalStream(stream))

    def _value(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        views = tuple(self._view(tensor) for tensor in value)
        return views if len(views) > 1 else views[0] if views else None

    def _view(self, tensor: Description) -> Any:
        if self.tensors == "torch":
            return torch_view(tensor, self.device)
        return numpy_view(tensor, numpy_dtype("uint8" if tensor["dtype"] in LONG_NAMES else tensor["dtype"]))

    def _store(self, name: str, result: Any, output: Any) -> None:
        """Copies a returned tensor. Only the width of an integer may change, so nothing is rounded."""
        if result is None:
            raise Declined(f"the function neither takes nor returns {name}")
        if not isinstance(result, type(output)):
            raise TypeError(f"{name}: expected a {type(output).__name__}, got a {type(result).__name__}")
        dtypes = {str(tensor.dtype).removeprefix("torch.") for tensor in (result, output)}
        if result.shape != output.shape or (len(dtypes) > 1 and dtypes != {"int32", "int64"}):
            expected, got = (f"{tensor.dtype} {list(tensor.shape)}" for tensor in (output, result))
            raise ValueError(f"{name}: expected {expected}, got {got}")
        if isinstance(output, np.ndarray):
            output[...] = result
        else:
            output.copy_(result)


def rebuild_triton_kernel(function: FunctionType, lines: list[str], options: dict[str, Any]) -> Any:
    """Triton reads a kernel's source, which may be a notebook's cell, or a file that has changed since."""
    import triton

    path = function.__code__.co_filename
    linecache.cache[path] = (sum(map(len, lines)), None, lines, path)
    return triton.jit(function, **options)
