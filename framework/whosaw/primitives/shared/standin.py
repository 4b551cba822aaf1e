"""The trusted party that computes on shared arrays in an audit's replays."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from whosaw.primitives.shared import ring
from whosaw.primitives.shared.dealer import Request, Shapes
from whosaw.primitives.shared.ring import Array
from whosaw.runtime.randomness import Random
from whosaw.runtime.wiretypes import Modular

if TYPE_CHECKING:
    from whosaw.primitives.shared.secret import Secret


async def trusted(
    name: str,
    operands: Sequence["Secret"],
    specification: Callable[..., Any],
    width: int,
    *,
    shown: Sequence[int] = (),
) -> Array:
    """This party's fresh share of `specification(*values)`.

    The network and the dealer see shapes, widths, holders and the sizes `shown`, as in a real run.
    """
    link = operands[0].link
    me, (first, second) = link.me, link.parties
    assert me.stand_ins is not None

    def function(shares: Mapping[str, Sequence[Modular]], hidden: Random) -> dict[str, Modular]:
        values = [
            ring.lift(ring.reduce(a.values + b.values, x.width), x.width, x.low, x.high)
            for x, a, b in zip(operands, shares[first], shares[second], strict=True)
        ]
        result = ring.reduce(specification(*values), width)
        mask = ring.uniform(hidden, result.shape, width)
        rest = ring.reduce(result - mask, width)
        return {first: Modular(mask, 1 << width), second: Modular(rest, 1 << width)}

    sizes = [width, *shown, *(size for x in operands for size in (x.need, *x.shape))]
    sizes += [x.width if x.holder is None else -x.holder for x in operands]
    broken_by = [link.parties]
    if link.dealer is not None:
        broken_by += [(link.dealer, first), (link.dealer, second)]
        if link.index:
            await me.send(link.dealer, Request("", Shapes(sizes)))
    given = [Modular(x.data, 1 << x.width) for x in operands]
    share = await me.stand_ins.compute(
        me, name, link.parties, given, function, broken_by=broken_by, sizes=sizes
    )
    values: Array = share.values
    return values
