"""Arrays of bounded integers, shared additively modulo a power of two that the bounds pick.

A ring is wide enough when the values span less than half of it. The wrap-around of two shares is
then the OR of their top bits, so moving to a wider ring costs one product of bits. A bit needs
only the ring of width 1, where shares add by XOR.

Linear operations are local. When a result outgrows its ring it remembers how it was made, and the
next operation that talks to the peer anyway makes it again from widened operands.
"""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from trio.lowlevel import Task, current_task

from whosaw.primitives.shared import ring
from whosaw.primitives.shared.link import Link, Terms
from whosaw.primitives.shared.ring import Array
from whosaw.primitives.shared.standin import trusted
from whosaw.runtime.errors import ProtocolError

MAX_BITS = 512
"""The most bits that a shared number may have, and the most after its binary point."""

Linear = Callable[..., Any]
"""Takes the ring's width and residues, and gives residues."""


def needed(low: int, high: int) -> int:
    """The width of the narrowest ring for these bounds."""
    if (bits := max(-low, high).bit_length()) > MAX_BITS:
        raise ProtocolError(
            f"the result could reach 2^{bits}, past the bound of 2^{MAX_BITS} on shared numbers; "
            "truncate or clip first"
        )
    return 1 if high - low <= 1 else (high - low).bit_length() + 1


def roomy(low: int, high: int) -> int:
    """A ring in which later sums seldom need widening."""
    return ring.container(max(64, needed(low, high)))


class Recipe(NamedTuple):
    function: Linear
    operands: Sequence["Secret"]
    made: dict[Task, "Secret"]
    """Kept by task, because only within a task do both parties agree on what came first."""


class Secret:
    """This party's share. With a `holder`, that party's share is the value and the other's is 0."""

    __slots__ = ("data", "high", "holder", "link", "low", "recipe", "width")

    def __init__(
        self, link: Link, data: Any, width: int, low: int, high: int, holder: int | None = None
    ) -> None:
        self.link, self.data, self.width = link, ring.reduce(data, width), width
        self.low, self.high, self.holder = low, high, holder
        self.recipe: Recipe | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    @property
    def bounds(self) -> tuple[int, int]:
        return self.low, self.high

    @property
    def need(self) -> int:
        return needed(self.low, self.high)

    def constant(self, values: "Array | int") -> "Secret":
        """Public integers, placed so as to combine cheaply with this array."""
        low, high = extremes(values)
        holder = self.holder or 0
        data = values if self.link.index == holder else np.zeros(np.shape(values), np.uint8)
        return Secret(self.link, data, roomy(low, high), low, high, holder)

    def __add__(self, other: "Secret | Array | int") -> "Secret":
        y = other if isinstance(other, Secret) else self.constant(other)
        return linear(lambda _, a, b: a + b, [self, y], self.low + y.low, self.high + y.high)

    def __sub__(self, other: "Secret | Array | int") -> "Secret":
        y = other if isinstance(other, Secret) else self.constant(other)
        return linear(lambda _, a, b: a - b, [self, y], self.low - y.high, self.high - y.low)

    def __mul__(self, factor: "Array | int") -> "Secret":
        if isinstance(factor, int) and factor == 1:
            return self
        bounds = product_bounds(self.bounds, extremes(factor))
        return linear(lambda width, data: data * ring.reduce(factor, width), [self], *bounds)

    def __neg__(self) -> "Secret":
        return self * -1

    def __lshift__(self, places: int) -> "Secret":
        return self * (1 << places)

    def __invert__(self) -> "Secret":
        return -self + 1

    def __getitem__(self, key: Any) -> "Secret":
        return self.arranged(lambda data: data[key])

    def arranged(self, move: Callable[[Array], Any]) -> "Secret":
        """Apply a function that only moves, drops or repeats cells."""
        return linear(lambda _, data: move(data), [self], self.low, self.high)

    def cumsum(self, axis: int | None) -> "Secret":
        count = max(1, self.data.size if axis is None else self.shape[axis])
        if count == 1 and axis is not None:
            return self
        low, high = min(self.low, count * self.low), max(self.high, count * self.high)
        return linear(lambda _, data: data.cumsum(axis, data.dtype), [self], low, high)

    def within(self, low: int, high: int) -> "Secret":
        """The same values under tighter bounds, which the caller vouches for."""
        return linear(lambda _, data: data, [self], *tighter(self.bounds, (low, high)))

    async def in_ring(self, width: int) -> "Secret":
        """The same values in a ring of this width, which must be wide enough for them."""
        return Secret(self.link, await self.residues(width), width, *self.bounds, self.holder)

    async def residues(self, width: int) -> Array:
        """This party's share modulo 2^width."""
        if (ready := self._local(width)) is not None:
            return ready
        with self.link.step("widen"):
            return ring.reduce(await _remake(self, ring.container(width)), width)

    async def digits(self) -> tuple[Array, list[int]]:
        """This party's bits, and their weights, such that the value is low + Σ weight · bit.

        Both parties' bits count, except that the two top bits count once, as their XOR. If the
        array has a holder, its bits alone count.
        """
        return self._digits(await self.residues(self.need))

    def held(self) -> Array:
        """This party's share as plain integers, for an array that has a holder."""
        if self.holder == self.link.index:
            return ring.lift(self.data, self.width, self.low, self.high)
        return np.zeros(self.shape, np.int64)

    def _digits(self, residues: Array) -> tuple[Array, list[int]]:
        count = self.need
        subtracts = self.link.index == (self.holder or 0)
        above = ring.offset(residues, -self.low * subtracts, count)
        weights = [1 << place for place in range(count - 1)]
        if count == 1 or self.holder is not None:
            return above, weights or [1]
        return above, [*weights, -(1 << count - 1)]

    def _local(self, width: int) -> Array | None:
        if width <= self.width:
            return self.data if width == self.width else ring.reduce(self.data, width)
        return None if self.holder is None else ring.reduce(self.held(), width)


def extremes(values: Array | int) -> tuple[int, int]:
    if isinstance(values, int):
        return values, values
    return (int(values.min()), int(values.max())) if values.size else (0, 0)


def product_bounds(x: tuple[int, int], y: tuple[int, int]) -> tuple[int, int]:
    corners = [a * b for a in x for b in y]
    return min(corners), max(corners)


def tighter(known: tuple[int, int], assumed: tuple[int, int]) -> tuple[int, int]:
    low, high = max(known[0], assumed[0]), min(known[1], assumed[1])
    if low > high:
        raise ProtocolError("the assumed bounds exclude every value that the array can have")
    return low, high


def sole_holder(operands: Sequence[Secret]) -> int | None:
    holders = {operand.holder for operand in operands}
    return holders.pop() if len(holders) == 1 else None


def linear(function: Linear, operands: Sequence[Secret], low: int, high: int) -> Secret:
    link, need = operands[0].link, needed(low, high)
    if widths := [operand.width for operand in operands if operand.holder is None]:
        width = min(widths)
    elif need > (width := max(operand.width for operand in operands)):
        width = roomy(low, high)  # a holder can move its value to any ring
    data = function(width, *(operand._local(width) for operand in operands))
    result = Secret(link, data, width, low, high, sole_holder(operands))
    if need > width:
        result.recipe = Recipe(function, operands, {})
    return result


def joined(join: Callable[[Sequence[Array]], Array], parts: Sequence[Secret]) -> Secret:
    """Stack or concatenate."""
    low, high = min(part.low for part in parts), max(part.high for part in parts)
    return linear(lambda _, *arrays: join(arrays), parts, low, high)


async def specified(
    name: str,
    operands: Sequence[Secret],
    bounds: tuple[int, int],
    specification: Callable[..., Any],
    real: Callable[..., Awaitable[Secret]],
    width: int | None = None,
    *,
    shown: Sequence[int] = (),
) -> Secret:
    """Run an operation as a step: `real`, or in an audit's replays its plaintext specification.

    If all the operands are one party's own inputs, that party has no need of the other.
    `shown` is whatever else than shapes and rings decides the lengths of the real messages.
    """
    link, width = operands[0].link, width or roomy(*bounds)
    if (holder := sole_holder(operands)) is not None:
        data = ring.reduce(specification(*(x.held() for x in operands)), width)
        return Secret(link, data if link.index == holder else data * 0, width, *bounds, holder)
    with link.step(name):
        if link.ideal:
            fitted = [x if x.recipe is None else await x.in_ring(x.need) for x in operands]
            data = await trusted(name, fitted, specification, width, shown=shown)
        else:
            data = await (await real(*operands)).residues(width)
    return Secret(link, data, width, *bounds)


async def _remake(root: Secret, width: int) -> Array:
    """Follow recipes down to arrays that can be widened, and redo the arithmetic from those."""
    task = current_task()
    done: dict[Secret, Array] = {}
    narrow: dict[Secret, Secret] = {}
    recipes: dict[Secret, Recipe] = {}  # operands come before what is made from them
    stack: list[tuple[Secret, Recipe | None]] = [(root, None)]
    while stack:  # not recursive: a loop of additions makes a chain of any length
        node, expanded = stack.pop()
        if expanded is not None:
            recipes[node] = expanded
        elif node not in done and node not in narrow and node not in recipes:
            best = node if node.recipe is None else node.recipe.made.get(task, node)
            if (ready := best._local(width)) is not None:
                done[node] = ready
            elif best.recipe is None:
                narrow[node] = best
            else:
                stack += [(node, best.recipe), *((x, None) for x in best.recipe.operands)]
    if narrow:
        done.update(zip(narrow, await _widen(list(narrow.values()), width), strict=True))
    for node, recipe in recipes.items():
        data = recipe.function(width, *(done[operand] for operand in recipe.operands))
        done[node] = ring.reduce(data, width)
        if node.need <= width:
            recipe.made[task] = Secret(node.link, done[node], width, *node.bounds)
    return done[root]


async def _widen(arrays: list[Secret], width: int) -> list[Array]:
    """Only the XOR of the top bits is not linear: c ^ d = c + d − 2cd."""
    link = arrays[0].link
    if link.ideal:
        return [await trusted("widen", [x], lambda values: values, width) for x in arrays]
    digits = [x._digits(x.data.reshape(-1)) for x in arrays]
    tops = [ring.reduce(bits >> len(weights) - 1, 1) for bits, weights in digits]
    above = ring.container(width - min(x.need for x in arrays))  # 2cd is worth 2^need
    top = ring.reduce(np.concatenate(tops)[:, None, None], above)
    products = await link.product(top, top, Terms(above, (0,)))
    products = ring.reduce(products, width)
    parts = np.split(products.reshape(-1), np.cumsum([len(bits) for bits in tops[:-1]], dtype=int))
    return [
        ring.offset(
            weighed(bits, weights, width) - ring.reduce(2 * weights[-1], width) * product,
            x.low * (link.index == 0),
            width,
        ).reshape(x.shape)
        for x, (bits, weights), product in zip(arrays, digits, parts, strict=True)
    ]


def weighed(bits: Array, weights: Sequence[int], width: int) -> Array:
    """Σ weight · bit, for the weights that `Secret.digits` gives."""
    total = ring.reduce(bits, width)
    if weights[-1] > 0:
        return total
    top = ring.reduce(bits >> len(weights) - 1, width)
    return ring.reduce(total + ring.reduce(2 * weights[-1], width) * top, width)
