"""The two thresholds as whole numbers, public or shared, so that every test is exact."""

from fractions import Fraction
from typing import NamedTuple

from whosaw import Party
from whosaw.primitives import Shared
from whosaw_protocols.association._job import MAX_DENOMINATOR
from whosaw_protocols.association._uploads import Pool


class Bars(NamedTuple):
    min_count: Shared | int
    above: Shared | int
    below: Shared | int
    """The least confidence is above / below."""


async def set_bars(me: Party, pool: Pool) -> Bars:
    most = max(1, pool.baskets)
    if (public := me.params.thresholds) is not None:
        confidence = next_fraction(public.confidence, most)
        return Bars(public.min_count(pool.baskets), *confidence.as_integer_ratio())
    (share,) = [sent.thresholds for sent in pool.uploads.values() if sent.thresholds is not None]
    support, confidence_terms = pool.two.join(share)
    above, below = support.assume(1, MAX_DENOMINATOR)
    ceiling = await (above * pool.baskets + below - 1).divide(below, fraction=0, clip=(1, most))
    return Bars(ceiling, *confidence_terms)


def next_fraction(value: Fraction, most: int) -> Fraction:
    """The least fraction at or above `value` whose denominator is at most `most`.

    No ratio of two counts lies between the two, and a short fraction makes comparisons cheap.
    """
    nearest = value.limit_denominator(most)
    if nearest >= value:
        return nearest
    a, b = nearest.as_integer_ratio()  # its Farey successor c/d has bc − ad = 1
    d = most - (most + pow(a, -1, b)) % b
    return Fraction((1 + a * d) // b, d)
