"""Hidden draws that the observer sees anyway, such as a salt, and that may so be held fixed.

Holding a visible value fixed is conditioning on part of the view, which cannot make a sound
protocol look leaky. Holding anything else fixed would.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from whosaw.audit.flat import Place
from whosaw.audit.replayer import DrawId, Replay
from whosaw.audit.sample import drawn_integers
from whosaw.runtime.randomness import EXPANDED

Reading = Callable[[int, Any], list[int]]


def _as_bytes(bound: int, value: Any) -> bytes:
    if isinstance(value, int):
        return value.to_bytes(((bound - 1).bit_length() + 7) // 8)
    if isinstance(value, np.ndarray) and value.dtype == object:
        return b"".join(_as_bytes(bound, item) for item in value.flat)
    return value if isinstance(value, bytes) else bytes(value.tobytes())


_READINGS: tuple[Reading, ...] = (
    lambda bound, value: drawn_integers(value),
    lambda bound, value: [int.from_bytes(_as_bytes(bound, value), "little")],
    lambda bound, value: list(_as_bytes(bound, value)),
    lambda bound, value: list(_as_bytes(bound, value)[::-1]),
    lambda bound, value: list(_as_bytes(bound, value).hex().encode()),
    *(lambda bound, value, k=k: [v + k for v in drawn_integers(value)] for k in (1, 2)),
)
"""Ways in which a draw of some bound shows, each of which gives the whole draw away."""


def visible_draws(replays: Sequence[Replay]) -> dict[DrawId, Any]:
    """The draws that stand at one position in every replay, with their values in the first."""
    first = replays[0]
    starts: dict[int, list[tuple[Place, int]]] = {}
    for place, values in first.flat.items():
        for index, value in enumerate(values):
            starts.setdefault(value, []).append((place, index))

    def is_visible(identity: DrawId, read: Reading) -> bool:
        shown = read(*first.draws[identity])
        spots = starts.get(shown[0], []) if shown else []
        for replay in replays:
            if not spots or identity not in replay.draws:
                return False
            shown = read(*replay.draws[identity])
            spots = [
                (p, i) for p, i in spots if replay.flat.get(p, [])[i : i + len(shown)] == shown
            ]
        return bool(spots)

    return {
        identity: value
        for identity, (_, value) in first.draws.items()
        if not identity[0].startswith(EXPANDED)
        and any(is_visible(identity, read) for read in _READINGS)
    }
