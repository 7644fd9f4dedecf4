"""Running an op now. A call of plain tensors, with its outputs given, does as little in Python as it can."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from _samebits.memory import numpy_dtype, torch_dtype

from ._native import OPS, Op, parse_changes, torch
from ._values import PLAIN, described_array, has_view, readable, unwrapped

if torch:
    from ._tracing import call_operator, needs_dispatcher

_is_compiling: Callable[[], bool] = torch.compiler.is_dynamo_compiling if torch else lambda: False
_all_plain = PLAIN.issuperset


def bind(name: str) -> Callable[..., Any]:
    """The op as a function of its fields and the backend. It returns the outputs: None, one, or a tuple."""
    op = OPS[name]
    run, results = op.run, op.results

    def call(*values: Any) -> Any:
        if _is_compiling():
            return call_operator(op, values)
        if not (_all_plain(map(type, values)) or _plain_throughout(values)):
            return _run_examined(op, values)
        try:
            reply = run(*values)
        except (BufferError, OverflowError):  # tvm-ffi could not convert a value, so nothing ran
            reply = None
        except RuntimeError:  # PyTorch says the same in this way, and so does a failed launch
            if has_view(values):
                raise
            reply = None
        if type(reply) is int:
            return results[reply](values)
        return _allocate_and_run(op, values, values, reply) if reply else _run_examined(op, values)

    return call


def _plain_throughout(values: Sequence[Any]) -> bool:
    for value in values:
        kind = type(value)
        if not (_all_plain(map(type, value)) if kind is list or kind is tuple else kind in PLAIN):
            return False
    return True


def _run_examined(op: Op, given: Sequence[Any]) -> Any:
    """For proxies, subclasses, and arrays that DLPack cannot describe."""
    values = tuple(map(unwrapped, given))
    if torch and needs_dispatcher(values):
        return call_operator(op, values)
    passed = readable(op, values)
    reply = op.run(*passed)
    return (
        op.results[reply](values) if isinstance(reply, int) else _allocate_and_run(op, values, passed, reply)
    )


def _allocate_and_run(op: Op, given: Sequence[Any], converted: Sequence[Any], changes: Any) -> Any:
    """The outputs are of the first argument's kind, and on its device."""
    values, passed, like = list(given), list(converted), given[0]
    for position, *change in parse_changes(changes):
        if len(change) == 1:
            values[position] = passed[position] = change[0]
        elif isinstance(like, np.ndarray):
            values[position] = output = np.empty(change[1], numpy_dtype(change[0]))
            passed[position] = output if output.dtype.isbuiltin == 1 else described_array(output)
        else:
            values[position] = passed[position] = like.new_empty(change[1], dtype=torch_dtype(change[0]))
    written: Any = op.run(*passed)
    return op.results[written](values)
