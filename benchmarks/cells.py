"""Figures as a table shows them."""

from harness import Figures

ALL = ["CPU", "Wall", "Peak memory", "Bytes", "Rounds"]


def cells_of(figures: Figures) -> list[str]:
    rounds = "–" if figures.rounds is None else f"{figures.rounds:,.0f}"
    return [*map(seconds, figures[:2]), size(figures.memory), size(figures.bytes), rounds]


def seconds(time: float) -> str:
    return _scaled(time, {"s": 1, "ms": 1e-3, "µs": 1e-6})


def size(count: float | None) -> str:
    return "–" if count is None else _scaled(count, {"GB": 1e9, "MB": 1e6, "kB": 1e3, "B": 1})


def _scaled(value: float, units: dict[str, float]) -> str:
    rounded = float(f"{value:.3g}")
    unit = next((unit for unit, scale in units.items() if rounded >= scale), list(units)[-1])
    return f"{rounded / units[unit]:,.4g} {unit}"
