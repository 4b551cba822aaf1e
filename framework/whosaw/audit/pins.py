"""Hidden draws that the observer sees anyway, such as a salt, and that may so be held fixed.

Holding a visible value fixed is conditioning on part of the view, which cannot make a sound
protocol look leaky. Holding anything else fixed would.
"""

from collections.abc import Sequence
from typing import Any

from whosaw.audit.flat import Place
from whosaw.audit.replayer import DrawId, Replay
from whosaw.audit.sample import drawn_integers


def visible_draws(replays: Sequence[Replay]) -> dict[DrawId, Any]:
    """The draws that stand verbatim at one position in every replay, with their first values."""
    first = replays[0]
    starts: dict[int, list[tuple[Place, int]]] = {}
    for place, values in first.flat.items():
        for index, value in enumerate(values):
            starts.setdefault(value, []).append((place, index))
    pins = {}
    for identity, (_, value) in first.draws.items():
        for reading in _readings(value):
            spots = starts.get(reading[0], ()) if reading else ()
            if any(all(_shows(r, identity, place, at) for r in replays) for place, at in spots):
                pins[identity] = value
    return pins


def _readings(value: Any) -> list[list[int]]:
    return [
        drawn_integers(value),
        *([drawn_integers(value[::-1])] if isinstance(value, bytes) else []),
    ]


def _shows(replay: Replay, identity: DrawId, place: Place, at: int) -> bool:
    if identity not in replay.draws:
        return False
    seen = replay.flat.get(place, [])
    return any(seen[at : at + len(r)] == r for r in _readings(replay.draws[identity][1]))
