"""A sweep's tables: as arrays, as text, and as the files that it leaves."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw.report.listings import Listing, csv_text
from whosaw.report.terminal import aligned, counted, safe
from whosaw.sweep.measures import COSTS
from whosaw.sweep.plan import Plan, written

Floats = NDArray[np.float64]

_DIGITS = 4  # of the largest mean, not counting a leading 1


class Table:
    """One measure, by row, column and trial."""

    def __init__(self, plan: Plan, seeds: Sequence[int]) -> None:
        self.name, self.rows, self.columns = plan.name, plan.rows, plan.columns
        self.across, self.seeds, self._settings = plan.across, seeds, plan.settings
        self.title = plan.settings.title or plan.name
        self.measure, self.party = plan.settings.measure, plan.settings.party
        self.beside = {name: np.array(given) for name, given in plan.settings.beside.items()}
        """Figures from elsewhere, by their source."""
        self.values: Floats = np.full((len(self.rows), len(self.columns), len(seeds)), np.nan)
        """NaN where a trial has not run."""

    @property
    def trials(self) -> NDArray[np.int64]:
        return np.asarray((~np.isnan(self.values)).sum(axis=-1))

    @property
    def mean(self) -> Floats:
        return _ratio(np.nansum(self.values, axis=-1), self.trials)

    @property
    def spread(self) -> Floats:
        """The sample standard deviation of a cell's trials: NaN if it has only one."""
        squares = np.nansum((self.values - self.mean[..., None]) ** 2, axis=-1)
        return np.sqrt(_ratio(squares, np.maximum(self.trials - 1, 0)))

    def lines(self) -> Iterator[str]:
        real = self._settings.real or self.measure in COSTS
        trials = counted(int(self.trials.max()), "real run" if real else "plaintext trial")
        if (fewest := self.trials.min()) < self.trials.max():
            trials = f"{fewest:,} to {trials}"
        yield safe(self.title)
        yield f"{safe(self.measure)}: mean ± standard deviation of {trials}"
        yield from aligned([self.across, *map(written, self.columns)], self._text_rows())

    def _text_rows(self) -> Iterator[list[str]]:
        means, spreads = self.mean, self.spread
        largest = np.abs(means[np.isfinite(means)]).max(initial=0) or 1
        places = max(0, _DIGITS - 1 - math.floor(math.log10(largest / 2)))
        for at, row in enumerate(self.rows):
            pairs = zip(_figures(means[at], places), _figures(spreads[at], places), strict=True)
            yield [row, *(" ± ".join(filter(None, pair)) for pair in pairs)]
            for source, given in self.beside.items():
                yield [f"  {source}", *_figures(given[at], places)]
            if (baseline := self._settings.baseline) not in (None, row):
                base = means[self.rows.index(str(baseline))]
                yield [f"  % below {baseline}", *_figures(100 * _ratio(base - means[at], base), 2)]

    def listing(self) -> Listing:
        """A line for each cell."""
        figures = [self.mean, self.spread, self.trials, *self.beside.values()]
        headings = ["row", self.across or "column", "mean", "spread", "trials"]
        rows = [
            [self.rows[r], self.columns[c], *(_or_gap(part[r, c].item()) for part in figures)]
            for r, c in np.ndindex(self.mean.shape)
        ]
        return Listing(self.name, [*headings, *(f"beside {name}" for name in self.beside)], rows)

    def to_dict(self) -> dict[str, Any]:
        names = "title measure rows across columns mean spread trials beside seeds values"
        return {name: getattr(self, name) for name in names.split()}


@dataclass(frozen=True)
class Sweep:
    """A finished sweep. It prints as its tables."""

    tables: Mapping[str, Table]

    def __str__(self) -> str:
        return "\n\n".join("\n".join(table.lines()) for table in self.tables.values())

    def save(self, folder: Path) -> None:
        """Write NAME.csv, NAME.txt and NAME.png for each table, and every trial to trials.csv."""
        from whosaw.sweep.plots import plot

        headings = ["table", "row", "column", "trial", "seed", "measure", "value"]
        trials = [
            [name, t.rows[r], t.columns[c], n + 1, t.seeds[n], t.measure, t.values[r, c, n].item()]
            for name, t in self.tables.items()
            for r, c, n in np.argwhere(~np.isnan(t.values)).tolist()
        ]
        texts = {"trials.csv": csv_text([("", Listing("trials", headings, trials))])}
        for name, table in self.tables.items():
            texts[f"{name}.csv"] = csv_text([("", table.listing())])
            texts[f"{name}.txt"] = "".join(f"{line}\n" for line in table.lines())
        for name, text in texts.items():
            with (folder / name).open("xb") as file:
                file.write(text.encode())
        for name, table in self.tables.items():
            with (folder / f"{name}.png").open("xb") as file:
                plot(table).savefig(file, format="png")


def _ratio(top: Floats, bottom: NDArray[Any]) -> Floats:
    return np.asarray(top / np.where(bottom, bottom, np.nan))


def _figures(values: Floats, places: int) -> list[str]:
    return ["" if math.isnan(value) else f"{value:,.{places}f}" for value in values]


def _or_gap(value: float) -> float | None:
    return None if math.isnan(value) else value
