"""Measures a machine's tables of the performance page, beside the peers at hand, and redraws the chart."""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import chart
from kernels import Command, Timing
from page import FLOOR, Table, tables_of, with_tables

ROOT = Path(__file__).resolve().parents[2]
TORCH_TOPK = "torch.topk"


def _time_interfaces(table: Table, command: Command) -> list[list[Timing | None]]:
    import interfaces  # it needs PyTorch and the samebits package

    rows = [table.settings_of(row, "") for row in range(len(table.labels))]
    names = [*table.ours, *table.peers]
    return [interfaces.time(command, row, names) for row in rows]


def _time_kernels(table: Table, command: Command, only: Sequence[str]) -> list[list[Timing | None]]:
    if table.has_lead:
        table.peers = [name for name in command.peers_of(table.settings["op"]) if name in only or not only]
    columns, rows = [*table.ours, *table.peers], range(len(table.labels))
    timings = iter(command.time([table.settings_of(row, column) for row in rows for column in columns]))
    timed = [[next(timings) for _ in columns] for _ in rows]
    if table.settings.get("also") == TORCH_TOPK and find_spec("torch"):
        import graphs

        table.peers.append(TORCH_TOPK)
        for row in rows:
            timed[row].append(graphs.time_torch_topk(table.settings_of(row, "")["cell"]))
    return timed


def measure(table: Table, command: Command, only: Sequence[str]) -> None:
    """Replaces all of a table's figures, so that they come from one run."""
    by_interface = table.settings["across"] == "interface"
    timed = _time_interfaces(table, command) if by_interface else _time_kernels(table, command, only)
    for row, timings in enumerate(timed):
        columns = zip([*table.ours, *table.peers], timings, strict=True)
        table.figures[row] = {name: round(timing.microseconds, 2) for name, timing in columns if timing}
        if timings[0] and timings[0].floor:
            table.figures[row][FLOOR] = timings[0].floor


def main() -> None:
    parser = argparse.ArgumentParser(prog="python bench/figures", description=__doc__)
    add = parser.add_argument
    add("machine", nargs="?", help="as the page's comments name it; without one, only the chart is redrawn")
    add("--table", action="append", default=[], help="measure only the tables of this name")
    add("--kernel", action="append", default=[], type=Path, metavar="PLUGIN", help="a plug-in with peers")
    add("--peer", action="append", default=[], help="time only these of the plug-ins' kernels")
    add("--command", default=ROOT / "build/bin/samebits", type=Path, help="default: %(default)s")
    add("--page", default=ROOT / "docs/performance.md", type=Path, help="the chart goes beside it, as .svg")
    options = parser.parse_args()

    page = options.page.read_text(encoding="utf-8")
    tables = dict(enumerate(tables_of(page)))
    own = {n: table for n, table in tables.items() if table.settings["machine"] == options.machine}
    if options.machine and not own:
        machines = dict.fromkeys(table.settings["machine"] for table in tables.values())
        parser.error(f"machine: expected one of {', '.join(machines)}, got {options.machine!r}")
    names = [table.settings["name"] for table in own.values()]
    if unknown := [name for name in options.table if name not in names]:
        parser.error(f"--table: expected one of that machine's ({', '.join(names)}), got {unknown[0]!r}")

    for number, table in own.items():
        if table.settings["name"] in (options.table or names):
            measure(table, Command(options.command.absolute(), options.kernel), options.peer)
            page = with_tables(page, {number: table})
            options.page.write_text(page, encoding="utf-8")  # a later failure keeps this table
    chart.draw(tables_of(page), options.page.with_suffix(".svg"))


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench/figures: {error}")
