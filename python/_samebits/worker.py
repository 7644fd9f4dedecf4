"""A worker of the harness that hosts one Python kernel. The C++ engine runs it, and calls back here."""

from __future__ import annotations

import ctypes
import importlib.util
import json
import os
import pickle
import sys
import traceback
from pathlib import Path

from . import library_path
from .kernel import Declined, Kernel

OK, UNSUPPORTED, RUNTIME_ERROR = 0, 2, 3  # samebits_code
CALLBACK = ctypes.CFUNCTYPE(
    ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t
)


def _load_library() -> ctypes.CDLL:
    """Without importing tvm_ffi, which imports PyTorch: every crash costs a new worker."""
    spec = importlib.util.find_spec("tvm_ffi")
    if spec is None or spec.origin is None:
        raise ImportError("samebits needs the package apache-tvm-ffi")
    ctypes.CDLL(str(Path(spec.origin).with_name("lib") / "libtvm_ffi.so"), ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(str(library_path()))


def _load_kernel(paths: list[str]) -> Kernel:
    """From the one among the plug-ins that is no shared library."""
    for path in paths:
        with open(path, "rb") as file:
            if file.read(1) == b"{":
                file.readline()
                return pickle.load(file)
    raise ValueError("no Python kernel was given")


def _attempt(kernel: Kernel, call: bytes, stream: int | None) -> tuple[int, str]:
    try:
        kernel.run(json.loads(call), stream)
    except (Declined, NotImplementedError) as error:
        return UNSUPPORTED, str(error).partition("\n")[0].replace(": ", ", ")
    except BaseException as error:
        stack = traceback.extract_tb(error.__traceback__)
        frames = traceback.format_list(
            [one for one in stack if Path(one.filename).parent.name != "_samebits"]
        )
        return RUNTIME_ERROR, "".join([f"it raised {type(error).__name__}: {error}\n", *frames[:6]])
    return OK, ""


def main() -> None:
    """The arguments are the engine's: a flag, the cores to use, and the plug-ins."""
    words = [os.fsencode(word) for word in sys.argv]
    plugins, sys.argv[1:] = sys.argv[3:], []
    kernel = _load_kernel(plugins)
    kernel.prepare()

    def call_back(call: bytes, stream: int | None, reason: int, capacity: int) -> int:
        code, text = _attempt(kernel, call, stream)
        encoded = text.encode(errors="replace")[:capacity]
        ctypes.memmove(reason, encoded, len(encoded))
        return code

    _load_library().samebits_serve(len(words), (ctypes.c_char_p * len(words))(*words), CALLBACK(call_back))
    sys.exit(2)
