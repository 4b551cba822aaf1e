"""Products from a dealer's triples (Beaver, 1991).

The dealer gives each computing party a seed, from which that party expands its masks. Only the
second party's shares of the masks' products have to be sent, and it asks for them by shape.
For chosen cells of a product it names those too. The dealer knows every mask, so with either party
it can undo all that the other one sends.
"""

from functools import partial, reduce
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray

from whosaw.primitives.chunks import spans
from whosaw.primitives.shared import matrices, ring
from whosaw.primitives.shared.link import FAN_OUT, GateMasks, Link, Masked, Terms
from whosaw.primitives.shared.ring import Array
from whosaw.runtime.errors import PeerError
from whosaw.runtime.messages import Bounded, Message
from whosaw.runtime.party import Party
from whosaw.runtime.randomness import Random

CELLS = 1 << 21
"""The most 64-bit cells in one array of masks."""

Size = Annotated[int, Bounded(0, 8 * CELLS)]

_add = partial(ring.on_limbs, np.add)


class Seat(Message):
    index: Literal[0, 1]


class Gates(Message):
    sizes: tuple[Size, Size]


class Product(Message):
    shape: tuple[Size, Size, Size, Size]
    width: Annotated[int, Bounded(8, 1024)]
    sides: tuple[Literal[0, 1], ...]
    cells: NDArray[np.uint32] | None
    """A row of rows above a row of columns, if only those cells of the result are wanted."""


class Shapes(Message):
    """In an audit's replays, all that the requests of one operation would depend on."""

    sizes: list[int]


class Request(Message):
    session: str
    wanted: Seat | Gates | Product | Shapes


class Seed(Message):
    seed: bytes


async def serve_dealer(me: Party) -> None:
    """Play the role `dealer` until every other party has finished."""
    sessions: dict[str, list[bytes]] = {}
    async for client, request in me.requests(Request):
        wanted = request.wanted
        if isinstance(wanted, Seat):
            seeds = sessions[me.step_id] = [me.common_random(f"seat {i}").bytes(32) for i in (0, 1)]
            await me.send(client, Seed(seeds[wanted.index]))
        elif not isinstance(wanted, Shapes):
            if request.session not in sessions:
                raise PeerError(f"{client} asked for masks before it asked for a seed")
            if isinstance(wanted, Product):
                _check(client, wanted)
            first, second = (Random(seed).fork(me.step_id) for seed in sessions[request.session])
            deal = _deal_gates if isinstance(wanted, Gates) else _deal_product
            await me.send(client, Masked(deal(wanted, first, second)))  # type: ignore[arg-type]


class DealerLink(Link):
    reads_digits = False
    gates_at_once = 1 << 25
    _seed: bytes
    _session: str

    async def set_up(self) -> None:
        assert self.dealer is not None
        # The seeds follow from this name. A party's name may hold "and", but no comma.
        with self.me.step(f"dealer of {', '.join(self.parties)}"):
            self._session = self.me.step_id
            await self.me.send(self.dealer, Request(self._session, Seat(1 if self.index else 0)))
            self._seed = (await self.me.receive(self.dealer, Seed)).seed

    async def gate_masks(self, sizes: tuple[int, int]) -> GateMasks:
        with self.me.step("triples"):
            masks = _gate_masks(await self._ask(Gates(sizes)), sizes, self.index)
            if self.index:
                layouts = [(share.shape, share.dtype) for share in (masks.x_share, masks.y_share)]
                x_share, y_share = await self.receive(layouts, self.dealer)
                masks = masks._replace(x_share=x_share, y_share=y_share)
            self.me.note("masks", list(masks))
            return masks

    async def product(self, x: Array, y: Array, terms: Terms) -> Array:
        (batch, rows, inner), columns = x.shape, y.shape[2]
        shape, (limbs, word) = (batch, rows, inner, columns), ring.limb_layout(terms.width)
        steps = [max(1, length) for length in shape]
        while _too_large(steps, terms.width):
            axis = 0 if steps[0] > 1 else int(np.argmax(steps))
            steps[axis] = -(-steps[axis] // 2)
        total, y = np.zeros((batch, rows, columns, limbs), word), y.swapaxes(1, 2)
        for b, m, n, p in self.chunks(ring.tiles(shape, steps)):
            share = await self._tile(x[b, m, n], y[b, p, n], terms, None)
            total[b, m, p] = _add(total[b, m, p], share) if n.start else share
        return ring.from_limbs(total, terms.width)

    async def at_cells(self, x: Array, y: Array, terms: Terms, cells: Array) -> Array:
        """Chosen cells of x @ y.T. Each row is masked once, however many of them it serves."""
        limbs, word = ring.limb_layout(terms.width)
        total, named = np.zeros((1, 1, cells.shape[1], limbs), word), cells.astype(np.uint32)
        step = max(1, most_cells(terms.width) // max(len(x), len(y)))
        for n in self.chunks(spans(x.shape[1], step)):
            total = _add(total, await self._tile(x[None, :, n], y[None, :, n], terms, named))
        return ring.from_limbs(total[0, 0], terms.width)

    async def _tile(self, x: Array, y: Array, terms: Terms, cells: Array | None) -> Array:
        """x·y = x·(y − v) + (x − u)·v + u·v, where u and v mask x and y, which both lie in rows."""
        width, shape = terms.width, (*x.shape, y.shape[1])
        wanted = Product(shape, width, terms.sides, cells)  # type: ignore[arg-type]
        x, y = (ring.to_limbs(np.ascontiguousarray(z), width) for z in (x, y))
        with self.me.step("triples"):
            random = await self._ask(wanted)
            masks, mine = _product_masks(random, wanted, self.index), {"x": x, "y": y}
            masked = {name: ring.on_limbs(np.subtract, mine[name], masks[name]) for name in masks}
            await self.send(list(masked.values()))
            due = [name for name, other in ("xy", "yx") if other in masks]
            arrived = await self.receive([(mine[name].shape, x.dtype) for name in due])
            theirs = dict(zip(due, arrived, strict=True))
            if self.index:
                layout = (*_result_shape(wanted), x.shape[-1]), x.dtype
                (share,) = await self.receive([layout], self.dealer)
            else:
                share = ring.uniform_limbs(random, _result_shape(wanted), width)
            self.me.note("masks", [*masks.values(), share])
        if len(masks) == 2:
            factors = [(x, _add(theirs["y"], masked["y"]))]
            factors += [(_add(theirs["x"], masked["x"]), masks["y"])]
        elif "x" in masks:
            factors = [(x, _add(theirs["y"], y) if terms.local else theirs["y"])]
        else:
            factors = [(theirs["x"], masks["y"])] + [(x, y)] * terms.local
        return reduce(_add, (_multiplied(wanted, *pair) for pair in factors), share)

    async def _ask(self, wanted: Gates | Product) -> Random:
        """The stream of this step's masks. No two steps have the same id."""
        if self.index and self.dealer is not None:
            await self.me.send(self.dealer, Request(self._session, wanted))
        return Random(self._seed).fork(self.me.step_id)


def most_cells(width: int) -> int:
    """In one array of masks. A Python integer takes the room of about eight words."""
    return CELLS if width <= 64 else CELLS // 8


def _too_large(shape: list[int] | tuple[int, ...], width: int) -> bool:
    b, m, n, p = shape
    return b * max(m * n, n * p, m * p) > most_cells(width)


def _check(client: str, wanted: Product) -> None:
    (b, m, n, p), cells = wanted.shape, wanted.cells
    if b * max(m * n, n * p, m * p if cells is None else cells.size // 2) > most_cells(
        wanted.width
    ):
        raise PeerError(f"{client} asked for more than {CELLS} masks at once")
    if cells is not None and not (
        b == 1 and n and cells.ndim == len(cells) == 2 and np.all(cells < [[m], [p]])
    ):
        raise PeerError(f"{client} asked for cells that its product does not have")


def _gate_masks(random: Random, sizes: tuple[int, int], index: int) -> GateMasks:
    xs = random.words((1 + FAN_OUT, sizes[index]), np.uint8)
    ys = random.words((2, FAN_OUT, sizes[1 - index]), np.uint8)
    return GateMasks(xs[0], xs[1:], ys[0], ys[1])


def _deal_gates(wanted: Gates, first: Random, second: Random) -> list[Array]:
    a, b = _gate_masks(first, wanted.sizes, 0), _gate_masks(second, wanted.sizes, 1)
    return [(b.x_mask & a.y_mask) ^ a.y_share, (a.x_mask & b.y_mask) ^ a.x_share]


def _product_masks(random: Random, wanted: Product, index: int) -> dict[str, Array]:
    b, m, n, p = wanted.shape
    shapes = [("x", (b, m, n), index), ("y", (b, p, n), 1 - index)]
    return {
        name: ring.uniform_limbs(random, shape, wanted.width)
        for name, shape, side in shapes
        if side in wanted.sides
    }


def _deal_product(wanted: Product, first: Random, second: Random) -> list[Array]:
    both = _product_masks(first, wanted, 0), _product_masks(second, wanted, 1)
    u, v = (reduce(_add, [masks[name] for masks in both if name in masks]) for name in "xy")
    first_share = ring.uniform_limbs(first, _result_shape(wanted), wanted.width)
    return [ring.on_limbs(np.subtract, _multiplied(wanted, u, v), first_share)]


def _result_shape(wanted: Product) -> tuple[int, int, int]:
    b, m, _, p = wanted.shape
    return (b, m, p) if wanted.cells is None else (1, 1, wanted.cells.shape[1])


def _multiplied(wanted: Product, x: Array, y: Array) -> Array:
    if wanted.cells is None:
        return matrices.by_rows(x, y, wanted.width)
    return matrices.at_cells(x, y, wanted.width, wanted.cells)
