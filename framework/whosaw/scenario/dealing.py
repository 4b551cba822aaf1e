"""Deals one public data set out to parties, for experiments."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from msgspec import Meta

from whosaw.runtime.domain import Domain
from whosaw.runtime.errors import BadInput, unknown
from whosaw.runtime.protocol import MAX_PARTIES
from whosaw.runtime.randomness import Random, derive
from whosaw.scenario.domains.tabular import Divisible
from whosaw.scenario.lists import public_file
from whosaw.scenario.reading.sheet import Indices
from whosaw.scenario.settings import parse_settings, under

_Count = Annotated[int, Meta(ge=0)]
S = TypeVar("S", bound=msgspec.Struct)


class HeldOut(msgspec.Struct, frozen=True, kw_only=True):
    """`[deal.test]`: rows that no holder is dealt, and where they go."""

    fraction: Annotated[float, Meta(gt=0, lt=1)] | None = None
    rows: _Count | None = None
    file: str | None = None
    first: _Count | None = None
    param: str | None = None
    party: str | None = None

    def __post_init__(self) -> None:
        if [self.fraction, self.rows, self.file].count(None) != 2:
            raise ValueError("a test part has one of `fraction`, `rows` and `file`")


class Deal(msgspec.Struct, frozen=True, kw_only=True):
    """`[deal]`. With neither `rows` nor `density`, the rows are split evenly."""

    file: str | Annotated[list[str], Meta(min_length=1)]
    to: list[str] | None = None
    role: str | None = None
    count: Annotated[int, Meta(ge=1, le=MAX_PARTIES)] | None = None
    rows: _Count | None = None
    density: float | None = None
    seed: int = 0
    shuffle: bool = True
    test: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.rows is not None and self.density is not None:
            raise ValueError("deal by `rows` or by `density`, not by both")
        if self.density is not None and not 1 <= self.density <= 100:
            raise ValueError("`density` is a percentage, from 1 to 100")
        if (self.role is None) != (self.count is None) or (self.role and self.to):
            raise ValueError("deal `to` listed parties, or to `count` new ones of a `role`")


@dataclass(frozen=True)
class Dealt:
    inputs: dict[str, Any] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)
    answers: list[Any] | None = None


class Dealer:
    """Keys that are not those of `Deal` or `HeldOut` are reader options."""

    def __init__(self, given: Mapping[str, Any], folder: Path) -> None:
        self._folder = folder
        self.deal, self._options = _split(Deal, given)
        self.test: HeldOut | None = None
        if self.deal.test is not None:
            with under("test"):
                self.test, self._test_options = _split(HeldOut, self.deal.test)

    def new_parties(self) -> dict[str, str]:
        role, count = self.deal.role or "", self.deal.count or 0
        return {f"{role}{number}": role for number in range(1, count + 1)}

    def hands(self, wanting: Mapping[str, Domain]) -> Dealt:
        """`wanting` has the domain of each party whose role needs an input and that has none."""
        tester = self.test and self.test.party
        holders = self.deal.to or [*self.new_parties()] or [p for p in wanting if p != tester]
        for party in [*holders, *([tester] if tester else [])]:
            if party not in wanting:
                cause = unknown("party without an input", party, wanting)
                raise BadInput(cause, key=("test", "party") if party == tester else ("to",))
        if not holders or len({*holders, tester}) <= len(holders):
            raise BadInput("deal to at least one party without `holds`, and to each once")
        domain = wanting[holders[0]]
        if not isinstance(domain, Divisible):
            raise BadInput(f"{type(domain).__name__} has no rows to deal out")
        files = [self.deal.file] if isinstance(self.deal.file, str) else self.deal.file
        data = reduce(domain.joined, (self._read(domain, f, self._options, Deal) for f in files))
        random = Random(derive(b"deal", str(self.deal.seed)))
        rows = random.permutation(len(data)) if self.deal.shuffle else np.arange(len(data))
        with under("test"):
            rows, held = self._hold_out(domain, data, rows)
        hands = self._share(rows, len(holders), random)
        inputs = {
            party: domain.take(data, hand) for party, hand in zip(holders, hands, strict=True)
        }
        if self.test is None:
            return Dealt(inputs)
        with under("test", "param"):
            params = {self.test.param: domain.questions(held)} if self.test.param else {}
        return Dealt(inputs | ({tester: held} if tester else {}), params, domain.answers(held))

    def _read(self, domain: Divisible, name: str, options: Mapping[str, Any], own: Any) -> Any:
        parse_settings(domain.options, options, beside=own.__struct_fields__)
        return domain.read(public_file(name, self._folder), options)

    def _hold_out(self, domain: Divisible, data: Any, rows: Indices) -> tuple[Indices, Any]:
        if (test := self.test) is None:
            return rows, None
        if test.file is not None:
            data = self._read(domain, test.file, self._options | self._test_options, HeldOut)
            return rows, domain.take(data, np.arange(len(data))[: test.first])
        for name in self._test_options:
            raise BadInput(unknown("key", name, HeldOut.__struct_fields__), key=(name,))
        count = round(len(rows) * test.fraction) if test.fraction else test.rows or 0
        if count > len(rows):
            raise BadInput(f"cannot hold out {count:,} of {len(rows):,} rows", key=("rows",))
        cut = len(rows) - count
        return rows[:cut], domain.take(data, rows[cut:][: test.first])

    def _share(self, rows: Indices, parties: int, random: Random) -> list[Indices]:
        if self.deal.density is not None:  # each party draws by itself, so the hands overlap
            size = round(len(rows) * self.deal.density / 100)
            return [rows[random.permutation(len(rows))[:size]] for _ in range(parties)]
        needed = len(rows) if self.deal.rows is None else self.deal.rows * parties
        if needed > len(rows):
            cause = f"{parties} parties would need {needed:,} rows, and there are {len(rows):,}"
            raise BadInput(cause, key=("rows",))
        return list(np.array_split(rows[:needed], parties))


def _split(kind: type[S], given: Mapping[str, Any]) -> tuple[S, dict[str, Any]]:
    own = {key: value for key, value in given.items() if key in kind.__struct_fields__}
    rest = {key: value for key, value in given.items() if key not in own}
    try:
        return parse_settings(kind, own), rest
    except BadInput as error:
        for name in rest if not error.key else ():  # a misspelling explains what is missing
            if "did you mean" in (cause := unknown("key", name, kind.__struct_fields__)):
                raise BadInput(cause, key=(name,)) from None
        raise
