"""Runs attacks on a recorded view, and only afterwards holds their guesses against the truth."""

import math
import random
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import Any

import msgspec

from whosaw.audit.cases import Cell, Filler, constants_in, generate
from whosaw.audit.fitting import Fitter, flatten
from whosaw.audit.flat import OUTPUT
from whosaw.audit.observers import Observer
from whosaw.audit.recorded import Recording, View
from whosaw.audit.replayer import Conditions, Replayer
from whosaw.audit.results import Reconstruction
from whosaw.audit.sizes import LARGEST_WORLD, Sizes
from whosaw.runtime.actor import Seeds
from whosaw.runtime.domain import Domain
from whosaw.runtime.errors import WhosawError
from whosaw.runtime.lines import failing_line
from whosaw.runtime.plain import plain
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.world import NETWORK

Cells = Mapping[Hashable, Any]
_LARGEST_TO_FIT = 2 << 20  # bytes of transcripts


class Attacks:
    def __init__(
        self, protocol: Protocol, recording: Recording, observer: Observer, *, reveal: bool
    ) -> None:
        self._protocol, self._recording, self._observer = protocol, recording, observer
        self._reveal = reveal
        self.failures: list[str] = []

    @cached_property
    def _view(self) -> View | None:
        sealed = self._observer.parties == (NETWORK,)
        return None if sealed else self._recording.view(self._observer)

    def shipped(self) -> list[Reconstruction]:
        found = []
        for attack in self._protocol.attacks:
            if self._view is None:
                break
            try:
                guesses = attack(self._view) or {}
            except Exception as error:
                # The audit goes on without it. The error's text could hold real values.
                place = f"{type(error).__name__} at {failing_line(error)}"
                self.failures.append(f"the attack {attack.__name__} failed with {place}")
                continue
            blind = self._blindly(attack) if guesses else {}
            aim = (attack.__doc__ or "").strip().partition("\n")[0]
            for party, cells in guesses.items():
                truth = self._truth(party, lambda domain, value: domain.cells(value))
                score = self._scored(attack.__name__, party, cells, blind.get(party, {}), truth)
                found.append(msgspec.structs.replace(score, aim=aim))
        return found

    async def generic(self, sizes: Sizes) -> list[Reconstruction]:
        members = self._observer.parties
        rows = sum(count for party, count in sizes.lengths.items() if party not in members)
        if self._recording.size > _LARGEST_TO_FIT or max(rows, sizes.fixed_cells) > LARGEST_WORLD:
            return []
        if (view := self._view) is None:
            return []
        filler, protocol = Filler(random.Random(0), ()), self._protocol
        decoy = generate(
            protocol, view.world, filler, Filler.uniform, like=sizes.like, lengths=sizes.lengths
        )
        if decoy is None:
            return []
        own = {n: Seeds.of(s.seed) for n, s in self._recording.secrets.items() if n in members}
        hidden = [n for n, grid in decoy.grids.items() if n not in members and grid.ordered]
        fitter = Fitter(
            Replayer(protocol, self._observer),
            decoy.with_seeds(view.world.coin_seeds),
            hidden,
            Conditions(b"", own=own),
            constants_in(protocol),
        )
        flat = flatten(view)
        outputs = {place: values for place, values in flat.items() if place[0].origin == OUTPUT}
        try:
            guesses = await fitter.guesses(flat)
            blind = await fitter.guesses(outputs) if guesses else {}
        except WhosawError:  # a decoy that the protocol fails on
            return []

        def of(party: str, cells: Mapping[Cell, int]) -> Cells:
            return {cell[1:]: value for cell, value in cells.items() if cell[0] == party}

        return [
            self._scored(
                "the generic fit", p, of(p, guesses), of(p, blind), self._truth(p, Domain.cells)
            )
            for p in hidden
        ]

    def _blindly(self, attack: Callable[[View], Any]) -> Mapping[str, Cells]:
        """An attack's guesses with the messages withheld. One that needs them has none."""
        assert self._view is not None
        try:
            return attack(self._view.without_messages()) or {}
        except Exception:
            return {}

    def _truth(self, party: str, cells: Callable[[Domain, Any], Cells]) -> Cells | None:
        world = self._recording.world
        domain = self._protocol.domain(world.roles[party], world.params)
        return cells(domain, world.inputs[party]) if domain and party in world.inputs else None

    def _scored(
        self, attack: str, party: str, guesses: Cells, blind: Cells, truth: Cells | None
    ) -> Reconstruction:
        """A guess of None says that the cell is empty. Only values count as recovered."""

        def right(cells: Cells) -> int | None:
            if truth is None:
                return None
            return sum(at in truth and _same(guess, truth[at]) for at, guess in cells.items())

        claims = {at: guess for at, guess in guesses.items() if guess is not None}
        recovered = right(claims)
        return Reconstruction(
            attack=attack,
            about=party,
            guessed=len(claims),
            held=None if truth is None else sum(at in truth for at in guesses),
            recovered=recovered,
            wrong=None if recovered is None else len(claims) - recovered,
            from_outputs=right(blind),
            guesses=plain(claims) if self._reveal else None,
        )


def _same(guess: Any, value: Any) -> bool:
    if isinstance(guess, float) and isinstance(value, int | float):
        return math.isclose(guess, value, rel_tol=1e-9, abs_tol=1e-12)
    return bool(guess == value)
