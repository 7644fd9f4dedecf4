"""The parts of samebits that start without importing PyTorch: the command, and the harness's workers."""

import os
import signal
import sys
from pathlib import Path


def built_file(name: str) -> Path:
    """A file that the build made. An editable install keeps those in a folder of their own."""
    for folder in __path__:
        if (path := Path(folder, name).absolute()).exists():
            return path
    raise ImportError(f"samebits is not built: {name} is missing. Install it with pip.")


def library_path() -> Path:
    return built_file("lib/libsamebits_python.so")


def command_path() -> Path:
    return built_file("bin/samebits")


def main() -> None:
    """The `samebits` command."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    name = sys.argv[0] if Path(sys.argv[0]).name == "samebits" else str(command_path())
    os.execv(command_path(), [name, *sys.argv[1:]])
