"""Four keys of which the chooser gets all but one, from two random transfers. No I/O.

The keys are the leaves of a tree of depth two (Goldreich, Goldwasser and Micali), as in Roy's
SoftSpokenOT (2022). For the digit d = 2·high + low, the transfer of the high bit gives the branch
that d is not on. That of the low bit opens one of two hints, which gives the leaf beside d.

The two transfers of a digit lie on the last axis but one, the low bit first.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw.primitives.ot.blocks import Permutation, Words


def all_four(zero: Words, one: Words, permutation: Permutation) -> tuple[list[Words], Words]:
    """The offerer's keys, and the hints for the chooser."""
    lower, upper = (_children(keys, permutation) for keys in (one, zero))
    hints = lower ^ upper ^ np.concatenate([one[..., 0, :], zero[..., 0, :]], axis=-1)
    return [*_halves(lower), *_halves(upper)], hints


def all_but_one(
    digits: NDArray[Any], chosen: Words, hints: Words, permutation: Permutation
) -> list[tuple[NDArray[Any], Words]]:
    """The chooser's three keys, each after its number."""
    branch = _children(chosen, permutation)
    beside = np.where(digits[..., None] & 1, *_halves(hints ^ branch)) ^ chosen[..., 0, :]
    first, second = _halves(branch)
    return [(digits ^ 1, beside), (~digits & 2, first), (~digits & 2 | 1, second)]


def _children(keys: Words, permutation: Permutation) -> Words:
    return permutation.stretch(keys[..., 1, :], 2)


def _halves(pairs: Words) -> tuple[Words, Words]:
    return pairs[..., :2], pairs[..., 2:]
