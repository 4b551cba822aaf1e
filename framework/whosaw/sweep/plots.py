"""A table as a chart: a line for each row, or bars where the columns are not numbers."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from whosaw.report.terminal import safe
from whosaw.sweep.plan import written

if TYPE_CHECKING:
    from whosaw.sweep.results import Table

_MARKERS, _OTHERS_MARKERS = "os^Dv", "x+1"
_MOST_IN_LEGEND, _MOST_TICKS, _LONGEST_LABEL = 16, 12, 40
_LOGARITHMIC_FROM = 100


@rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False})
def plot(table: "Table") -> Figure:
    figure = Figure(figsize=(7.5, 4.2), dpi=120, layout="constrained")
    axes = figure.subplots()
    numeric = len(table.columns) > 1 and all(type(c) in (int, float) for c in table.columns)
    x = np.array(table.columns if numeric else range(len(table.columns)), float)
    order, width = np.argsort(x), 0.8 / len(table.rows)
    means, spreads, handles = table.mean[:, order], table.spread[:, order], []
    for at, (mean, spread) in enumerate(zip(means, spreads, strict=True)):
        style: dict[str, Any] = {"color": f"C{at}", "yerr": spread, "capsize": 3}
        if numeric:
            places = x[order]
            drawn: Any = axes.errorbar(places, mean, marker=_MARKERS[at % 5], ms=4, **style)
        else:
            places = x + width * (at + 0.5) - 0.4
            drawn = axes.bar(places, mean, width, **style)
        handles.append(drawn)
        for number, given in enumerate(table.beside.values()):
            colour = style["color"] if numeric else "black"
            axes.plot(places, given[at, order], color=colour, **_others(number, numeric))
    if numeric and x.min() > 0 and x.max() >= _LOGARITHMIC_FROM * x.min():
        axes.set_xscale("log")
        axes.minorticks_off()
    ticks = order[:: -(-len(x) // _MOST_TICKS)]
    axes.set_xticks(x[ticks], [_label(written(table.columns[at])) for at in ticks])
    axes.set(xlabel=_label(table.across), ylabel=_label(table.measure))
    axes.grid(axis="y", alpha=0.3)
    figure.suptitle(safe(table.title), fontsize=11, wrap=True)
    keys = [(row, drawn) for row, drawn in zip(table.rows, handles, strict=True) if row]
    keys = keys[:_MOST_IN_LEGEND] + [
        (source, Line2D([], [], color="grey", **_others(number, numeric)))
        for number, source in enumerate(table.beside)
    ]
    if keys:
        labels, handles = [_label(label) for label, _ in keys], [drawn for _, drawn in keys]
        figure.legend(handles, labels, loc="outside right center", frameon=False, fontsize=9)
    return figure


def _others(number: int, joined: bool) -> dict[str, Any]:
    """The style of figures from elsewhere."""
    return {"marker": _OTHERS_MARKERS[number % 3], "ls": ":" if joined else "none", "lw": 1}


def _label(text: str) -> str:
    return safe(text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…")
