"""A Markdown table that is measured group by group, and stands in the docs between two marks."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks" / "speed.md"

Row = list[str]


class Table(NamedTuple):
    name: str
    columns: list[str]
    groups: Mapping[str, Callable[[], Iterable[Row]]]
    """What measures the rows that share a first cell."""

    def head(self) -> str:
        return _line(self.columns) + _line(["---"] * len(self.columns))

    def measure(self, title: str) -> str:
        return "".join(
            _line([title * (at == 0), *row]) for at, row in enumerate(self.groups[title]())
        )

    def write(self, title: str, lines: str) -> None:
        """Put one group into the page, and leave the others as they are."""
        before, old, after = re.split(rf"<!-- /?{self.name} -->\n", PAGE.read_text())
        groups = {
            found[1]: found[0] for found in re.finditer(r"(?m)^\| ([^|]+) \|.*\n(\|  \|.*\n)*", old)
        } | {title: lines}
        body = self.head() + "".join(groups.get(name, "") for name in self.groups)
        PAGE.write_text(f"{before}<!-- {self.name} -->\n{body}\n<!-- /{self.name} -->\n{after}")


def _line(cells: Row) -> str:
    return f"| {' | '.join(cells)} |\n"
