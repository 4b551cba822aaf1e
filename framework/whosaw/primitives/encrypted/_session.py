"""The evaluator asks, and the key holder answers without knowing what the computation is."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, Literal, Self

import numpy as np

from whosaw.primitives.encrypted import _bits, _products
from whosaw.primitives.encrypted._link import Cells, Evaluator, Holder, bounded, check_fits
from whosaw.primitives.encrypted._opening import Opening, opened, opening
from whosaw.primitives.paillier import Encrypted, PaillierKey
from whosaw.primitives.paillier._plain import Numbers, Objects, Range, objects
from whosaw.primitives.paillier._wire import MAX_SCALE
from whosaw.runtime.errors import ProtocolError, unknown
from whosaw.runtime.messages import Message
from whosaw.runtime.party import Party

Operation = Literal["multiply", "dot", "bits", "compare", "unpack", "open", "finish"]


class Request(Message):
    """All that the key holder learns."""

    operation: Operation
    shapes: tuple[tuple[int, ...], ...] = ()
    bounds: tuple[tuple[int, int], ...] = ()
    """Of each operand. Masked values show them too, but an audit's stand-in sends none of those."""
    scale: int = 1
    receivers: tuple[str, ...] = ()


class KeyHolder:
    """The evaluator's handle on the party that has the private key.

    Use it as `async with KeyHolder(me, name) as holder:`, while that party awaits `assist` in the
    same step. Results are encrypted, exact, and not packed.
    """

    def __init__(self, me: Party, name: str) -> None:
        self._link = Evaluator(me, name)
        self._step: str | None = None

    async def __aenter__(self) -> Self:
        self._step = self._link.me.step_id
        return self

    async def __aexit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None:
            await self._ask(Request("finish"))
        self._step = None

    async def multiply(self, x: Encrypted, y: Encrypted) -> Encrypted:
        """`x * y`, broadcast as in numpy."""
        return await self._product("multiply", x, y)

    async def dot(self, x: Encrypted, y: Encrypted) -> Encrypted:
        """Sum products over the last axis and broadcast the others, as `numpy.vecdot` does."""
        if not bounded(x).ndim or x.shape[-1:] != bounded(y).shape[-1:]:
            raise ValueError(f"a scalar product cannot pair shapes {x.shape} and {y.shape}")
        return await self._product("dot", x, y)

    async def bits(self, x: Encrypted) -> Encrypted:
        """The bits of `x` times its scale, lowest first, along a new last axis.

        There are as many as the bounds need: in two's complement, if they allow a negative value.
        """
        return (await self._decomposed("bits", await self._cells(x), 0)).encrypted()

    async def at_least(self, x: Encrypted, y: Any) -> Encrypted:
        """1 where `x >= y` and 0 elsewhere. `y` is encrypted, or a plaintext that stays private.

        This is the sign bit of the difference. Neither party learns it, nor whether there is a tie.
        """
        if isinstance(y, Encrypted):
            _check_pair(x, y)
            left, right = await self._cells(x), await self._cells(y)
            difference = Cells.of(left.encrypted(x.scale) - right.encrypted(y.scale))
        else:
            thresholds = _thresholds(y, bounded(x))
            np.broadcast_shapes(x.shape, thresholds.shape)
            left, span = await self._cells(x), x._bounds.span
            difference = replace(
                Cells.of(left.encrypted() - thresholds), bounds=Range(-span - 1, span)
            )
        low, high = difference.bounds
        signed = replace(difference, bounds=Range(min(low, -1), max(high, 0)))
        sign = await self._decomposed("compare", signed, _bits.bit_count(signed.bounds) - 1)
        return (1 - sign.encrypted()[..., 0]).within(0, 1)

    async def open(
        self, x: Encrypted, *, to: str | Sequence[str] | None = None, exact: bool = False
    ) -> Any:
        """Decrypt for these parties, or by default for the evaluator, who otherwise gets None.

        Any other party calls `receive_opened`. The result's type is as for a key's `decrypt`.
        """
        link, me = self._link, self._link.me
        names = [me.name] if to is None else [to] if isinstance(to, str) else to
        receivers = tuple(dict.fromkeys(names))
        for name in receivers:
            if name not in me.roles:
                raise ProtocolError(unknown("party", name, me.roles))
            if name == link.peer:
                raise ProtocolError(f"{name} has the key: to open an array to it, send the array")
        await self._ask(Request("open", (bounded(x).shape,), (x._bounds,), x.scale, receivers))
        with link.step("open"):
            own = opening(await link.split(x), x._bounds, x.scale)
        for name in receivers:
            if name != me.name:
                await me.send(name, own)
        if me.name not in receivers:
            return None
        return opened(me, own, await me.receive(link.peer, Opening), exact)

    async def _product(self, operation: Operation, x: Encrypted, y: Encrypted) -> Encrypted:
        _check_pair(x, y)
        left, right = await self._cells(x), await self._cells(y)
        if operation == "multiply":
            left, right = (replace(z, elements=z.elements[..., None]) for z in (left, right))
        check_fits(left.group, _products.bounds_of_dot(left, right))
        if (scale := x.scale * y.scale) > MAX_SCALE:
            raise OverflowError("the product's scale would outgrow 2^1000")
        await self._ask(Request(operation, (left.shape, right.shape), (left.bounds, right.bounds)))
        with self._link.step(operation):
            product = await _products.dot(self._link, left, right)
        return product.encrypted(scale, max(x._unit, y._unit))

    async def _decomposed(self, operation: Operation, cells: Cells, lowest: int) -> Cells:
        await self._ask(Request(operation, (cells.shape,), (cells.bounds,)))
        with self._link.step(operation):
            return await _bits.decompose(self._link, cells, lowest)

    async def _cells(self, x: Encrypted) -> Cells:
        """Only the key holder can take values out of a ciphertext that they share."""
        cells = Cells.of(bounded(x))
        check_fits(cells.group, cells.bounds)
        if x._packed.layout.bare:
            return cells
        await self._ask(Request("unpack", (x.shape,)))
        with self._link.step("unpack"):
            return await self._link.unmasked(cells, await self._link.split(x))

    async def _ask(self, request: Request) -> None:
        me = self._link.me
        if me.step_id != self._step:
            raise ProtocolError(
                "a KeyHolder works inside its `async with`, and only in the step where that is; "
                "in another step open another, while the key holder calls `assist` there"
            )
        await me.send(self._link.peer, request)


async def assist(me: Party, evaluator: str, key: PaillierKey) -> None:
    """Answer the evaluator until it leaves its `async with KeyHolder(...)`."""
    link = Holder(me, evaluator, key)
    while (request := await me.receive(evaluator, Request)).operation != "finish":
        shapes, bounds = request.shapes, [Range(*ends) for ends in request.bounds]
        with link.step(request.operation):
            match request.operation:
                case "multiply" | "dot":
                    await _products.help_dot(link, *shapes)
                case "bits" | "compare":
                    await _bits.help_decompose(link, shapes[0], _bits.bit_count(bounds[0]))
                case "unpack":
                    await link.answer_all(await link.borrow(*shapes))
                case "open":
                    own = opening(await link.borrow(*shapes), bounds[0], request.scale)
        for name in request.receivers:
            await me.send(name, own)


def _check_pair(x: Encrypted, y: Encrypted) -> None:
    if bounded(x).key != bounded(y).key:
        raise ValueError("these arrays are encrypted under different keys")
    np.broadcast_shapes(x.shape, y.shape)


def _thresholds(given: Any, x: Encrypted) -> Objects:
    """The least units that reach each plaintext. Moving those outside the bounds of `x` to its
    edge changes no result, and makes the difference's bounds independent of the plaintexts."""
    numbers, (low, high) = Numbers(given), x._bounds
    shape = numbers.fixed(2).shape  # which refuses infinities
    units = (_least_reaching(y, x.scale) for y in numbers._entries)
    return objects((min(max(unit, low), high + 1) for unit in units), shape)


def _least_reaching(threshold: Any, scale: int) -> int:
    """A tenth reaches the float 0.1, which it decrypts to, though that is a little greater."""
    exact = Fraction(threshold) * scale
    if isinstance(threshold, float) and round(exact) / scale == threshold:
        return round(exact)
    return math.ceil(exact)
