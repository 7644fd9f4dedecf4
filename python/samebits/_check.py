"""Putting a Python function through the harness, by way of the `samebits` command."""

from __future__ import annotations

import hashlib
import inspect
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from _samebits import command_path
from _samebits.kernel import Kernel

from ._native import Field, Op, op_named, torch
from ._pickling import pickled

_DEVICES, _LEVELS = ("cpu", "cuda"), ("same_bits", "any_order")  # in the order of their C enums
_ABOUT_REPLAY = """
The replay commands import a module's function anew, but run a script's or a local one as it was just now.
After changing such a function, call samebits.check again: it begins with the saved failures.
"""


@dataclass(frozen=True)
class Report:
    """What a check found. `text` is what `samebits check` prints, and `data` what its --json writes."""

    text: str
    data: dict[str, Any] = field(repr=False)

    @property
    def cases(self) -> int:
        """How many ran. Skipped ones do not count."""
        return sum(result["cases"] for result in self.data["results"])

    def __str__(self) -> str:
        return self.text


class CheckError(AssertionError):
    """A case failed, or none ran. The message is the report's text."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


def check(
    op: str,
    function: Callable[..., Any],
    *,
    supports: str = "",
    device: Literal["cpu", "cuda"] = "cpu",
    tensors: Literal["torch", "numpy"] | None = None,
    level: Literal["same_bits", "any_order"] = "same_bits",
    accumulator_bits: int = 24,
    dirty_tail: bool = False,
    cases: int | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    replay: str | os.PathLike[str] | None = None,
    failures: str | os.PathLike[str] = "samebits-failures",
    timeout: float = 30,
    workers: int = 2,
) -> Report:
    """Compares a function with an op's reference on generated cases, in worker processes.

    The function gets those of the op's arguments that its parameters name. It writes the outputs that it
    takes, and returns the others. A case that needs an argument or an output that it lacks is skipped, and so
    is one on which it raises NotImplementedError.

    Args:
        supports: Limits on the cases, as in "scores.dtype=float32 k=1..2048". See `samebits list OP`.
        device: Where the tensors are. On "cuda" the function is also captured in a graph, unless `supports`
            has "property!=graph,busy".
        tensors: Their kind. By default PyTorch's, if it is installed.
        level: "any_order" accepts any valid top-k set, and logits summed in any order.
        accumulator_bits: For logits in any order: the significant bits that the dot product keeps.
        dirty_tail: For logits: the columns outside a row's window may hold anything.
        cases: How many to try; by default 3,000. Or `seconds`: for how long.
        seed: By default a random one, which the report names.
        replay: A case file to try in place of generated cases.
        failures: The folder that failures are saved in, and replayed from first.
        timeout: The seconds after which a call counts as hung. They include any compiling that it does.
        workers: The processes for a CPU function. A GPU gets one.

    Raises:
        CheckError: With the shrunk case and the commands that replay it.
    """
    __tracebackhide__ = True  # for pytest
    if "_samebits.worker" in sys.modules:
        raise RuntimeError(
            "a worker imported a module that calls samebits.check; put that call in a function"
        )
    kernel = _kernel(op_named(op), function, supports, device, tensors or ("torch" if torch else "numpy"))
    name = re.sub(r"[^A-Za-z0-9_]", "", getattr(function, "__name__", ""))[:80]
    name = f"python.{name or 'function'}"
    declaration = {
        "name": name,
        "op": op,
        # A Python function has no say in the floating-point mode that it runs under.
        "supports": f"property!=float_mode {supports}",
        "device": _code_of("device", device, _DEVICES),
        "level": _code_of("level", level, _LEVELS),
        "accumulator_bits": accumulator_bits,
        "dirty_tail": int(dirty_tail),
    }
    if replay is None:
        options = {"cases": cases, "time": seconds, "seed": seed, "workers": workers}
        words = ["check", op, "--failures", os.fspath(failures)]
        words += (f"--{key}={value}" for key, value in options.items() if value is not None)
    else:
        words = ["replay", os.path.abspath(replay), "--backend", name]
    report = _run([*words, f"--timeout={timeout}"], _kernel_file(declaration, kernel), Path(failures, name))
    if report.data["exit_status"] != 0:
        raise CheckError(report)
    return report


def _code_of(name: str, value: str, choices: tuple[str, ...]) -> int:
    if value not in choices:
        raise ValueError(f"{name}: expected {' or '.join(choices)}, got {value!r}")
    return choices.index(value)


def _kernel(op: Op, function: Callable[..., Any], supports: str, device: str, tensors: str) -> Kernel:
    _code_of("tensors", tensors, ("torch",) if device == "cuda" else ("torch", "numpy"))
    parameters = _parameters(op, function)
    limited = set(re.findall(r"([\w.]+)!?=", supports))
    assumed = {
        one.name: _default_values(one)
        for one in op.fields
        if one.optional and one.kind != "output" and one.name not in parameters
        if one.is_tensor or one.name not in limited
    }
    return Kernel(function, device, tensors, parameters, assumed, [op.names[i] for i in op.outputs])


def _default_values(one: Field) -> list[Any]:
    """As a worker gets them."""
    if one.is_tensor:
        return [[]]
    if one.kind == "integer":
        return [None, 1]
    return [one.choices[0] if one.choices else False]


def _parameters(op: Op, function: Callable[..., Any]) -> dict[str, tuple[str, bool]]:
    if not callable(function):
        raise TypeError(f"function: expected a callable, got {type(function).__name__}")
    own = inspect.signature(function).parameters
    names = {one.name: one.name for one in op.fields}
    if op.outputs and op.names[op.outputs[0]] not in own:
        names["out"] = op.names[op.outputs[0]]
    taken: dict[str, tuple[str, bool]] = {}
    for one in own.values():
        if one.kind == one.VAR_KEYWORD:
            taken = {name: (name, True) for name in op.names[:-1]} | taken
        elif one.name in names and one.kind != one.POSITIONAL_ONLY:
            taken[names[one.name]] = (one.name, one.default is not one.empty)
        elif one.default is one.empty and one.kind != one.VAR_POSITIONAL:
            raise TypeError(
                f"{op.name} has no keyword for the parameter {one.name!r}; it has {', '.join(names)}"
            )
    return taken


def _kernel_file(declaration: dict[str, Any], kernel: Kernel) -> bytes:
    """A hosted kernel's file: a line for the engine, and a pickle for the worker that it starts."""
    paths = [os.path.abspath(path) for path in sys.path]
    start = f"import sys; sys.path[:] = {paths!a}; from _samebits.worker import main; main()"
    header = {"samebits_hosted_kernel": 1, **declaration, "command": [sys.executable, "-u", "-c", start]}
    return json.dumps(header).encode() + b"\n" + pickled(kernel, kernel.function)


def _run(words: list[str], kernel_file: bytes, stem: Path) -> Report:
    """The kernel's file is kept, under a name that begins with `stem`, only if a replay command needs it."""
    with tempfile.TemporaryDirectory(prefix="samebits-") as folder:
        kernel, results = Path(folder, "kernel"), Path(folder, "results.json")
        kernel.write_bytes(kernel_file)
        command = [str(command_path()), *words, "--kernel", str(kernel), "--json", str(results)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
        if not results.exists():
            error = ValueError if done.returncode == 2 else RuntimeError
            raise error(done.stderr.replace(f"{kernel}: ", "").strip() or f"exit status {done.returncode}")
        sys.stderr.write(done.stderr)
        data = json.loads(results.read_text())
    text = done.stdout
    for failure in filter(None, (result["failure"] for result in data["results"])):
        kept = Path(f"{stem}-{hashlib.sha256(kernel_file).hexdigest()[:8]}.kernel")
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(kernel_file)
        for i, old in enumerate(failure["replay"]):
            failure["replay"][i] = shlex.join(str(kept) if w == str(kernel) else w for w in shlex.split(old))
            text = text.replace(old, failure["replay"][i])
        text += _ABOUT_REPLAY
    return Report(text, data)
