"""Times kernels with `samebits bench`."""

import json
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from page import Settings


@dataclass(frozen=True)
class Timing:
    microseconds: float
    floor: float | None = None


def cell_of(settings: Settings) -> str:
    return ",".join(filter(None, (settings["cell"], settings.get("knobs"))))


@dataclass(frozen=True)
class Command:
    path: Path
    plugins: Sequence[Path] = ()

    def peers_of(self, op: str) -> list[str]:
        """The plug-ins' kernels for an op that can run here."""
        ours = Command(self.path)._available()
        return [name for name, ops in self._available().items() if name not in ours and op in ops]

    def time(self, wanted: Sequence[Settings]) -> list[Timing | None]:
        """None stands for a kernel that does not support its cell."""

        def run_of(settings: Settings) -> tuple[str, ...]:
            apart = ["--apart"] if settings.get("apart") else []
            return settings["op"], f"--threads={settings.get('threads', 1)}", *apart

        found = {}
        for run, group in groupby(sorted(wanted, key=run_of), run_of):
            cells, backends = zip(*((cell_of(one), one["backend"]) for one in group), strict=True)
            options = [f"--cell={cell}" for cell in dict.fromkeys(cells)]
            options += [f"--backend={backend}" for backend in dict.fromkeys(backends)]
            found[run] = self.bench(*run, *options)
        return [found[run_of(one)].get((cell_of(one), one["backend"])) for one in wanted]

    def bench(self, *arguments: str) -> dict[tuple[str, str], Timing]:
        """By cell and backend. A wrong result or an unavailable backend is an error."""
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "bench.json")
            subprocess.run([self.path, "bench", *arguments, *self._kernels(), "--json", report], check=True)
            results = json.loads(report.read_text())["results"]
        return {(one["cell"], one["backend"]): Timing(one["median_us"], one["floor_us"]) for one in results}

    def _kernels(self) -> list[str]:
        return [f"--kernel={plugin}" for plugin in self.plugins]

    def _available(self) -> dict[str, list[str]]:
        listed = subprocess.check_output([self.path, "list", *self._kernels()], text=True)
        return {name: ops.split(", ") for name, ops in re.findall(r"(?m)^(\S+) +available +(.*)$", listed)}
