"""The performance page's tables. Each says what it measures, so the page is the only store of its figures.

A table follows a comment such as `<!-- bench machine=h100 op=topk across=backend -->`. A figure's settings
are the comment's, then its row's keys, then its column's name as the setting that `across` names.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

KEYS = ("Op", "Cell", "Knobs", "Backend", "Threads")
FLOOR, LEAD = "Floor", "Lead"
_TABLE = re.compile(r"(<!-- bench (.*?) -->\n+)((?:\|.*\n)+)")

Settings = dict[str, str]


@dataclass
class Table:
    settings: Settings
    keys: list[str]
    ours: list[str]
    peers: list[str]  # only a table that ends with LEAD has any
    has_floor: bool
    has_lead: bool
    labels: list[list[str]]  # each row's keys
    figures: list[dict[str, float]]  # each row's, by column

    def settings_of(self, row: int, column: str) -> Settings:
        keys = {key.lower(): label for key, label in zip(self.keys, self.labels[row], strict=True)}
        return self.settings | keys | {self.settings["across"]: column}

    def lead(self, row: int) -> float | None:
        """The fastest peer's time over that of our first column."""
        figures = self.figures[row]
        if LEAD in figures:  # the page's own, which came from times with more digits
            return figures[LEAD]
        times = [figures[peer] for peer in self.peers if peer in figures]
        return min(times) / figures[self.ours[0]] if times and self.ours[0] in figures else None


def _cells(line: str) -> list[str]:
    return [cell.strip().strip("`") for cell in line.strip()[1:-1].split("|")]


def _parse(comment: str, text: str) -> Table:
    settings = dict(setting.split("=", 1) for setting in comment.split())
    header, _, *rows = map(_cells, text.splitlines())
    keys = [name for name in header if name in KEYS]
    columns = [name for name in header if name not in (*KEYS, FLOOR, LEAD)]
    ours = int(settings.get("ours", 1)) if LEAD in header else len(columns)
    labels = [row[: len(keys)] for row in rows]
    figures = [
        {
            name: float(cell.replace(",", ""))
            for name, cell in zip(header, row, strict=True)
            if cell and name in (FLOOR, LEAD, *columns)
        }
        for row in rows
    ]
    return Table(
        settings, keys, columns[:ours], columns[ours:], FLOOR in header, LEAD in header, labels, figures
    )


def _microseconds(time: float) -> str:
    return f"{round(time, 2):.4g}" if time < 1000 else f"{time:,.0f}"


def rounded_down(ratio: float) -> str:
    return f"{math.floor(ratio * 100 + 1e-9) / 100:.2f}"


def _heading(name: str) -> str:
    return name if name[0].isupper() or name.isdigit() else f"`{name}`"


def _render(table: Table) -> str:
    floor = [FLOOR] * table.has_floor
    columns = [*table.ours, *table.peers]
    lines = [[*table.keys, *floor, *map(_heading, columns), *[LEAD] * table.has_lead]]
    for row, (labels, figures) in enumerate(zip(table.labels, table.figures, strict=True)):
        times = [_microseconds(figures[name]) if name in figures else "" for name in floor + columns]
        lead = table.lead(row)
        names = [f"`{label}`" if label else "" for label in labels]
        lines.append([*names, *times, *[rounded_down(lead) if lead else ""] * table.has_lead])
    rule = "|" + "---|" * len(table.keys) + "--:|" * (len(lines[0]) - len(table.keys))
    header, *rows = ("| " + " | ".join(line) + " |" for line in lines)
    return "\n".join([header, rule, *rows, ""])


def tables_of(page: str) -> list[Table]:
    return [_parse(comment, text) for _, comment, text in _TABLE.findall(page)]


def with_tables(page: str, tables: Mapping[int, Table]) -> str:
    """The page, with the tables of those numbers replaced."""
    for number, found in reversed(list(enumerate(_TABLE.finditer(page)))):
        if number in tables:
            page = page[: found.start(3)] + _render(tables[number]) + page[found.end(3) :]
    return page
