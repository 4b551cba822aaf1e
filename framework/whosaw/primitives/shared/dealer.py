"""Products from a dealer's triples (Beaver, 1991).

The dealer gives each computing party a seed, from which that party expands its masks. Only the
second party's shares of the masks' products have to be sent, and it asks for them by shape.
The dealer knows every mask, so with either party it can undo all that the other one sends.
"""

from typing import Annotated, Literal

import numpy as np

from whosaw.primitives.shared import ring
from whosaw.primitives.shared.link import FAN_OUT, GateMasks, Link, Masked, Terms
from whosaw.primitives.shared.ring import Array
from whosaw.runtime.errors import PeerError
from whosaw.runtime.messages import Bounded, Message
from whosaw.runtime.party import Party
from whosaw.runtime.randomness import Random

CELLS = 1 << 22
"""The most 64-bit cells in one array of masks."""

Size = Annotated[int, Bounded(0, 8 * CELLS)]


class Seat(Message):
    index: Literal[0, 1]


class Gates(Message):
    sizes: tuple[Size, Size]


class Product(Message):
    shape: tuple[Size, Size, Size, Size]
    width: Annotated[int, Bounded(8, 1024)]
    sides: tuple[Literal[0, 1], ...]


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
            if isinstance(wanted, Product) and _too_large(wanted.shape, wanted.width):
                raise PeerError(f"{client} asked for more than {CELLS} masks at once")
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

    async def cross(self, x: Array, y: Array, terms: Terms) -> Array:
        shape, width = (*x.shape, y.shape[2]), terms.width
        steps = [max(1, length) for length in shape]
        while _too_large(steps, width):
            axis = 0 if steps[0] > 1 else int(np.argmax(steps))
            steps[axis] = -(-steps[axis] // 2)
        total = np.zeros((*x.shape[:2], y.shape[2]), ring.dtype(width))
        for b, m, n, p in self.chunks(ring.tiles(shape, steps)):
            with self.me.step("triples"):
                total[b, m, p] += await self._tile(x[b, m, n], y[b, n, p], terms)
        return ring.reduce(total, width)

    async def _tile(self, x: Array, y: Array, terms: Terms) -> Array:
        """x·y = x·(y − v) + (x − u)·v + u·v, where u and v mask x and y."""
        width, shape = terms.width, (*x.shape, y.shape[2])
        wanted = Product(shape, width, terms.sides)  # type: ignore[arg-type]
        random = await self._ask(wanted)
        masks = _product_masks(random, wanted, self.index)
        mine = {"x": ring.reduce(x, width), "y": ring.reduce(y, width)}
        masked = [ring.reduce(mine[name] - mask, width) for name, mask in masks.items()]
        await self.send([ring.to_limbs(values, width) for values in masked])
        limbs, word = ring.limb_layout(width)
        due = [name for name, other in ("xy", "yx") if other in masks]
        arrived = await self.receive([((*mine[name].shape, limbs), word) for name in due])
        theirs = {n: ring.from_limbs(a, width) for n, a in zip(due, arrived, strict=True)}
        result = (*x.shape[:2], y.shape[2])
        if self.index:
            (dealt,) = await self.receive([((*result, limbs), word)], self.dealer)
            share = ring.from_limbs(dealt, width)
        else:
            share = ring.uniform(random, result, width)
        self.me.note("masks", [*masks.values(), share])
        if "x" in masks:
            share = share + ring.matmul(x, theirs["y"], width)
        if "y" in masks:
            share = share + ring.matmul(theirs["x"], masks["y"], width)
        return share

    async def _ask(self, wanted: Gates | Product) -> Random:
        """The stream of this step's masks. No two steps have the same id."""
        if self.index and self.dealer is not None:
            await self.me.send(self.dealer, Request(self._session, wanted))
        return Random(self._seed).fork(self.me.step_id)


def _too_large(shape: list[int] | tuple[int, ...], width: int) -> bool:
    b, m, n, p = shape
    # A Python integer takes the room of about eight words.
    return b * max(m * n, n * p, m * p) > (CELLS if width <= 64 else CELLS // 8)


def _gate_masks(random: Random, sizes: tuple[int, int], index: int) -> GateMasks:
    xs = random.words((1 + FAN_OUT, sizes[index]), np.uint8)
    ys = random.words((2, FAN_OUT, sizes[1 - index]), np.uint8)
    return GateMasks(xs[0], xs[1:], ys[0], ys[1])


def _deal_gates(wanted: Gates, first: Random, second: Random) -> list[Array]:
    a, b = _gate_masks(first, wanted.sizes, 0), _gate_masks(second, wanted.sizes, 1)
    return [(b.x_mask & a.y_mask) ^ a.y_share, (a.x_mask & b.y_mask) ^ a.x_share]


def _product_masks(random: Random, wanted: Product, index: int) -> dict[str, Array]:
    b, m, n, p = wanted.shape
    shapes = [("x", (b, m, n), index), ("y", (b, n, p), 1 - index)]
    return {
        name: ring.uniform(random, shape, wanted.width)
        for name, shape, side in shapes
        if side in wanted.sides
    }


def _deal_product(wanted: Product, first: Random, second: Random) -> list[Array]:
    (b, m, _, p), width = wanted.shape, wanted.width
    masks = _product_masks(first, wanted, 0), _product_masks(second, wanted, 1)
    product = sum(ring.matmul(masks[i]["x"], masks[1 - i]["y"], width) for i in wanted.sides)
    rest = product - ring.uniform(first, (b, m, p), width)
    return [ring.to_limbs(ring.reduce(rest, width), width)]
