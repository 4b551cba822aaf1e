"""Runs attacks on a recorded view, and only afterwards holds their guesses against the truth."""

import math
import random
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import Any

from whosaw.audit.cases import Filler, constants_in, generate
from whosaw.audit.fitting import Fitter, flatten
from whosaw.audit.flat import OUTPUT
from whosaw.audit.observers import Observer
from whosaw.audit.recorded import Recording, View
from whosaw.audit.replayer import Conditions, Replayer
from whosaw.audit.results import Reconstruction
from whosaw.audit.sizes import Sizes
from whosaw.runtime.actor import Seeds
from whosaw.runtime.domain import Domain
from whosaw.runtime.errors import ProtocolError, WhosawError
from whosaw.runtime.plain import plain
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.world import NETWORK

Cells = Mapping[Hashable, Any]
_LARGEST_TO_FIT = 2 << 20  # bytes of transcripts


async def reconstruct(
    protocol: Protocol, recording: Recording, sizes: Sizes, observer: Observer, *, reveal: bool
) -> list[Reconstruction]:
    view = None if observer.parties == (NETWORK,) else recording.view(observer)
    if view is None:
        return []
    world, found = recording.world, []
    domains = {
        n: d for n, role in world.roles.items() if (d := protocol.domain(role, world.params))
    }
    for attack in protocol.attacks:
        baseline = _blindly(attack, view)
        try:
            guesses = attack(view) or {}
        except Exception as error:
            raise ProtocolError(f"the attack {attack.__name__} failed: {error!r}") from error
        for party, cells in guesses.items():
            truth = domains[party].cells(world.inputs[party]) if party in world.inputs else None
            found.append(
                _scored(attack.__name__, party, cells, baseline.get(party, {}), truth, reveal)
            )
    if recording.size <= _LARGEST_TO_FIT:
        with suppress(WhosawError):  # a decoy that the protocol fails on
            for party, (cells, blind) in (
                await _generic(protocol, recording, sizes, observer, view)
            ).items():
                value = world.inputs.get(party)
                truth = None if value is None else Domain.cells(domains[party], value)
                found.append(_scored("the generic fit", party, cells, blind, truth, reveal))
    return [result for result in found if result.guessed]


def _blindly(attack: Callable[[View], Any], view: View) -> Mapping[str, Cells]:
    """What an attack guesses with the messages withheld. One that needs them guesses nothing."""
    try:
        return attack(view.without_messages()) or {}
    except Exception:
        return {}


async def _generic(
    protocol: Protocol, recording: Recording, sizes: Sizes, observer: Observer, view: View
) -> dict[str, tuple[Cells, Cells]]:
    filler = Filler(random.Random(0), ())
    decoy = generate(
        protocol, view.world, filler, Filler.uniform, like=sizes.like, lengths=sizes.lengths
    )
    if decoy is None:
        return {}
    own = {
        n: Seeds.of(recording.secrets[n].seed) for n in observer.parties if n in recording.secrets
    }
    decoy = decoy.with_seeds(view.world.coin_seeds)
    hidden = [n for n, grid in decoy.grids.items() if n not in observer.parties and grid.ordered]
    replayer = Replayer(protocol, observer)
    fitter = Fitter(replayer, decoy, hidden, Conditions(b"", own=own), constants_in(protocol))
    flat = flatten(view)
    guesses = await fitter.guesses(flat)
    blind = (
        await fitter.guesses({p: v for p, v in flat.items() if p[0].origin == OUTPUT})
        if guesses
        else {}
    )
    return {
        party: tuple(
            {c[1:]: v for c, v in found.items() if c[0] == party} for found in (guesses, blind)
        )  # type: ignore[misc]
        for party in hidden
    }


def _scored(
    attack: str, party: str, guesses: Cells, blind: Cells, truth: Cells | None, reveal: bool
) -> Reconstruction:
    """A guess of None says that the cell is empty. Only values count as recovered."""

    def right(cells: Cells) -> int | None:
        if truth is None:
            return None
        return sum(label in truth and _same(guess, truth[label]) for label, guess in cells.items())

    claims, recovered = sum(guess is not None for guess in guesses.values()), right(guesses)
    return Reconstruction(
        attack=attack,
        about=party,
        guessed=claims,
        held=None if truth is None else sum(label in truth for label in guesses),
        recovered=recovered,
        wrong=None if recovered is None else claims - recovered,
        from_outputs=right(blind),
        guesses=plain({k: v for k, v in guesses.items() if v is not None}) if reveal else None,
    )


def _same(guess: Any, value: Any) -> bool:
    if isinstance(guess, float) and isinstance(value, int | float):
        return math.isclose(guess, value, rel_tol=1e-9, abs_tol=1e-12)
    return bool(guess == value)
