"""Draws our lead over the fastest peer, from the tables that have a `chart` title."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from page import Table, rounded_down

AHEAD, BEHIND = "#2a6fb0", "#c8602c"


def _leads(table: Table) -> dict[str, float]:
    leads = {" ".join(labels).strip(): table.lead(row) for row, labels in enumerate(table.labels)}
    return {label: lead for label, lead in leads.items() if lead}


def _draw_panel(axes: Axes, title: str, leads: dict[str, float], longest: float) -> None:
    colours = [AHEAD if lead >= 1 else BEHIND for lead in leads.values()]
    bars = axes.barh(list(leads), list(leads.values()), color=colours, height=0.7)
    labels = [rounded_down(lead) for lead in leads.values()]
    axes.bar_label(bars, labels, padding=4, bbox={"color": "white", "pad": 0})
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(title=title.replace("_", " "), xlim=(0, longest), ylim=(len(leads) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)


def draw(tables: Sequence[Table], path: Path) -> None:
    """The tables fill two columns, each joining the shorter one."""
    panels = {table.settings["chart"]: _leads(table) for table in tables if "chart" in table.settings}
    panels = {title: leads for title, leads in panels.items() if leads}
    if not panels:
        return
    columns: list[list[str]] = [[], []]
    for title in panels:
        min(columns, key=lambda titles: sum(len(panels[one]) for one in titles)).append(title)
    columns = [titles for titles in columns if titles]
    longest = 1.12 * max(lead for leads in panels.values() for lead in leads.values())
    # Text stays text, and the same figures give the same file.
    with matplotlib.rc_context({"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "samebits"}):
        figure = Figure(figsize=(10, 8), layout="constrained")
        figure.supxlabel("The fastest peer's time over samebits' time, for each shape", fontsize=9)
        for half, titles in zip(figure.subfigures(1, len(columns), squeeze=False).flat, columns, strict=True):
            heights = [len(panels[title]) for title in titles]
            for axes, title in zip(
                half.subplots(len(titles), squeeze=False, height_ratios=heights).flat, titles, strict=True
            ):
                _draw_panel(axes, title, panels[title], longest)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
