"""Taking a function to another process, with whatever it refers to."""

from __future__ import annotations

import importlib
import io
import linecache
import marshal
import os
import sys
import traceback
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from _samebits.kernel import rebuild_triton_kernel


def _can_be_imported(module: ModuleType) -> bool:
    """Whether a new process would find this same file by name. It may not, under --import-mode=importlib."""
    parts, folders, spec = module.__name__.split("."), None, None
    for count in range(1, len(parts) + 1):
        specs = (finder.find_spec(".".join(parts[:count]), folders) for finder in sys.meta_path)
        if (spec := next(filter(None, specs), None)) is None:
            return False
        folders = spec.submodule_search_locations or []
    return spec is not None and os.path.realpath(spec.origin or "") == os.path.realpath(module.__file__ or "")


def _is_running(module: ModuleType) -> bool:
    """Whether this call comes from the module's top level, which an import would run again."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return any(one.f_globals is vars(module) and one.f_code.co_name == "<module>" for one in frames)


def _must_be_copied(module: ModuleType) -> bool:
    if module.__name__ in ("__main__", *cloudpickle.list_registry_pickle_by_value()):
        return False  # it will be anyway
    is_source = str(getattr(module, "__file__", "")).endswith(".py")
    return is_source and (_is_running(module) or not _can_be_imported(module))


def _is_triton_kernel(value: Any) -> bool:
    runtime = sys.modules.get("triton.runtime")
    interpreter = sys.modules.get("triton.runtime.interpreter")
    return bool(
        (runtime and isinstance(value, runtime.JITFunction))
        or (interpreter and isinstance(value, interpreter.InterpretedFunction))
    )


def _attribute(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A Triton kernel holds locks and compiled code, so it is found again by name, or else made again."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops its file name, which Triton and tracebacks need
            return marshal.loads, (marshal.dumps(value),)
        if not _is_triton_kernel(value):
            return super().reducer_override(value)
        function: FunctionType = value.fn
        module = function.__module__
        by_value = module == "__main__" or module in cloudpickle.list_registry_pickle_by_value()
        if not by_value and getattr(sys.modules.get(module), function.__qualname__, None) is value:
            return _attribute, (module, function.__qualname__)
        names = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")
        options = {name: getattr(value, name) for name in names if hasattr(value, name)}
        return rebuild_triton_kernel, (function, linecache.getlines(function.__code__.co_filename), options)


def pickled(value: Any, function: Callable[..., Any]) -> bytes:
    """`value` holds `function`. One at a module's top level is saved by name, and any other as it is now."""
    module = sys.modules.get(getattr(function, "__module__", None) or "__main__")
    by_value = module is not None and _must_be_copied(module)
    if by_value:
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(buffer := io.BytesIO()).dump(value)
    except Exception as error:
        raise TypeError(
            f"the function cannot be sent to a worker ({error}); define it at the top level of a module"
        ) from error
    finally:
        if by_value:
            cloudpickle.unregister_pickle_by_value(module)
    return buffer.getvalue()
