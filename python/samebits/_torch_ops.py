"""torch.ops.samebits, made from each op's table of fields.

OP allocates its outputs or works in place, and OP_into writes outputs that it is given.
"""

from __future__ import annotations

import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from _samebits.memory import torch_dtype

from ._eager import bind
from ._native import Field, Op, library, parse_changes
from ._values import described

_library = torch.library.Library("samebits", "DEF")


def register(op: Op, function: Callable[..., Any]) -> None:
    """`function` is the op's Python form, whose defaults the operators share."""
    parameters = inspect.signature(function).parameters.values()
    defaults = {one.name: one.default for one in parameters if one.default is not one.empty}
    call = bind(op.name)
    if not op.outputs:
        _define(op.name, op.fields, defaults, "()", lambda values: call(*values), lambda _: None)
        return

    def write(values: list[Any]) -> None:
        call(*[False if value is None and i in op.outputs else value for i, value in enumerate(values)])

    names = [op.fields[i].name for i in op.outputs]
    _define(f"{op.name}_into", op.fields, defaults | dict.fromkeys(names), "()", write, lambda _: None)
    (_register_one_output if len(op.outputs) == 1 else _register_outputs)(op, defaults, call)


def _register_one_output(op: Op, defaults: dict[str, Any], call: Callable[..., Any]) -> None:
    def with_output(values: list[Any]) -> list[Any]:
        return [*values[: op.outputs[0]], None, *values[op.outputs[0] :]]

    _define(
        op.name,
        [field for field in op.fields if field.kind != "output"],
        defaults,
        "Tensor",
        lambda values: call(*with_output(values)),
        lambda values: _empty_outputs(op, with_output(values))[0],
    )


def _register_outputs(op: Op, defaults: dict[str, Any], call: Callable[..., Any]) -> None:
    """Each output has a flag that asks for it. _OP_outputs only allocates, for a call that supplies some."""

    def run(values: list[Any]) -> list[Any]:
        result = call(*values)
        return list(result) if isinstance(result, tuple) else [result]

    def allocate(values: list[Any]) -> list[Any]:
        return _empty_outputs(op, values)

    fields = [Field(one.name, "flag", True, 1, []) if one.kind == "output" else one for one in op.fields]
    _define(op.name, fields, defaults, "Tensor[]", run, allocate)
    _define(f"_{op.name}_outputs", fields, defaults, "Tensor[]", allocate, allocate)


def _define(
    name: str,
    fields: list[Field],
    defaults: dict[str, Any],
    returns: str,
    run: Callable[[list[Any]], Any],
    fake: Callable[[list[Any]], Any],
) -> None:
    fields = [*fields, Field("backend", "choice", True, 1, [])]
    declarations = [_declaration(field, i, defaults) for i, field in enumerate(fields)]
    _library.define(f"{name}({', '.join(declarations)}) -> {returns}", tags=(torch.Tag.pt2_compliant_tag,))
    # The dispatcher leaves out the trailing arguments that have their defaults.
    trailing = [defaults.get(field.name) for field in fields]
    _library.impl(name, lambda *given: run([*given, *trailing[len(given) :]]), "CompositeExplicitAutograd")
    _library.impl(name, torch.library.fallthrough_kernel, "Autograd")
    register_fake = torch.library.register_fake(f"samebits::{name}", lib=_library)
    register_fake(lambda *given: fake([*given, *trailing[len(given) :]]))


def _declaration(field: Field, position: int, defaults: dict[str, Any]) -> str:
    written = f"Tensor(a{position}!)"
    kinds = {"input": "Tensor", "output": written, "in_place": written, "integer": "SymInt", "choice": "str"}
    kind = kinds.get(field.kind, "bool") + ("[]" if field.count > 1 else "")
    if field.name not in defaults:
        return f"{kind} {field.name}"
    default = defaults[field.name]
    return f"{kind}{'?' if default is None else ''} {field.name}={default!r}"


def _odd_primes() -> Iterator[int]:
    return (n for n in itertools.count(3) if all(n % divisor for divisor in range(2, n)))


def _empty_outputs(op: Op, values: Sequence[Any]) -> list[Any]:
    """A call's outputs, with sizes that stay symbolic.

    The library's rule takes only numbers, and each extent that it gives is a product of some of them. So it
    gets a different prime for each size, and an extent's factors tell which sizes to multiply.
    """
    primes, sizes = _odd_primes(), {}

    def stand_in(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            shape = [prime_for(size) for size in value.shape]
            return described(0, str(value.dtype).removeprefix("torch."), True, shape, [0] * len(shape))
        is_size = isinstance(value, torch.SymInt) or (type(value) is int and value > 0)
        return prime_for(value) if is_size else value

    def prime_for(size: Any) -> int:
        sizes[prime := next(primes)] = size
        return prime

    def extent(product: int) -> Any:
        return product and math.prod(size for prime, size in sizes.items() if product % prime == 0)

    changes = parse_changes(library.changes(op.name, *map(stand_in, values[:-1])))
    return [
        values[0].new_empty([extent(product) for product in change[2]], dtype=torch_dtype(change[1]))
        for change in changes
        if len(change) == 3
    ]
