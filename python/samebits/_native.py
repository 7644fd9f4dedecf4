"""The compiled library, and its table of each op's fields."""

from __future__ import annotations

import functools
import importlib
import itertools
import json
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import tvm_ffi

from _samebits import library_path

torch: Any
try:
    torch = importlib.import_module("torch")
except ImportError:
    torch = None

library: Any = tvm_ffi.load_module(str(library_path()))
_suite = json.loads(library.describe())
VERSION: str = _suite["version"]
DTYPES: list[str] = _suite["dtypes"]


@dataclass(frozen=True)
class Field:
    name: str
    kind: str  # input, output, in_place, integer, boolean or choice
    optional: bool
    count: int
    choices: list[str]

    @property
    def is_tensor(self) -> bool:
        return self.kind in ("input", "output", "in_place")


class Op:
    """Its calls pass a value for each field, and then the backend."""

    def __init__(self, name: str, fields: list[Field]) -> None:
        self.name = name
        self.fields = fields
        self.names = (*(field.name for field in fields), "backend")
        self.outputs = tuple(i for i, field in enumerate(fields) if field.kind == "output")
        self.run: Callable[..., int | str] = library.bind(name)
        # For each set of outputs that `run` may report, what picks them from a call's values.
        self.results = [self._picker(bits) for bits in range(1 << len(self.outputs))]

    def _picker(self, bits: int) -> Callable[[Sequence[Any]], Any]:
        positions = list(itertools.compress(self.outputs, (bits >> i & 1 for i in itertools.count())))
        return operator.itemgetter(*positions) if positions else lambda _: None


OPS = {name: Op(name, [Field(**field) for field in fields]) for name, fields in _suite["ops"].items()}


def op_named(name: str) -> Op:
    if name not in OPS:
        raise ValueError(f"unknown op {name!r}; expected one of {', '.join(OPS)}")
    return OPS[name]


@functools.lru_cache(maxsize=4096)
def parse_changes(text: str) -> list[list[Any]]:
    """[position, value] for each value to replace, and [position, dtype, shape] for each output to make."""
    return json.loads(text)
