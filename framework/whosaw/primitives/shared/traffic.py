"""What operations on shared arrays send, for a protocol's `costs`."""

from collections.abc import Sequence

from whosaw.primitives.shared import ring
from whosaw.primitives.shared.functions import digits_at_once
from whosaw.primitives.shared.lookups import DIGIT
from whosaw.primitives.shared.transfers import paired_bits, row_length
from whosaw.runtime.world import DEALER, World

_TRANSFER = 16


class Traffic:
    """Each method gives the bytes that `party` receives while the two `parties` compute.

    `bits` are those of an operand's range, and `width` those of the ring. Headers are left out,
    and so are the masks that a product repeats if it is too large for one message.
    """

    def __init__(self, world: World, party: str, parties: Sequence[str]) -> None:
        self.dealt = bool(set(world.parties(DEALER)) - set(parties))
        self._party, self._computes = party, party in parties
        self._first, second = (name for name in world.roles if name in parties)
        self._second = party == second

    def product(
        self, shape: Sequence[int], *, bits: int, width: int = 64, holder: str | None = None
    ) -> float:
        """(b, m, n) @ (b, n, p) for the shape (b, m, n, p), before the result is widened.

        The first factor is the one with fewer bits in all. With a `holder` it is that party's
        input, and the second factor is the other's.
        """
        (b, m, n, p), word = shape, ring.container(width) // 8
        if self.dealt:
            as_holder, as_other, from_dealer = n * p * word, m * n * word, m * p * word
        else:
            joint_top, span = holder is None, row_length(p, 8 * word)
            count, rows = bits + (joint_top and bits > 1), m * n * -(-p // span)
            paired = paired_bits(count, span * word, joint_top)
            as_holder = m * n * (count - paired // 2) * p * word + rows * paired * _TRANSFER
            as_other, from_dealer = rows * count * _TRANSFER, 0
        holds, other = holder in (None, self._party), holder != self._party
        return b * self._mine(holds * as_holder + other * as_other, from_dealer)

    def dot_rows(self, shape: Sequence[int], cells: int, *, bits: int, width: int = 64) -> float:
        """So many cells of (k, m, n) by (p, n), for the shape (k, m, n, p) of the rows in use.

        `bits` are the second factor's.
        """
        k, m, n, p = shape
        if self.dealt:
            word = ring.container(width) // 8
            return self._mine((k * m + p) * n * word, k * cells * word)
        if not cells:
            return 0
        groups = min(cells, round(p * max(1, (cells // p).bit_length() / 2)))
        grouped = (groups, 1, n, k * cells // groups)
        return self.product(grouped, bits=bits, width=width)

    def widen(self, cells: int, width: int = 64) -> float:
        return self.product((cells, 1, 1, 1), bits=1, width=width, holder=self._first)

    def select(self, cells: int, width: int = 64) -> float:
        """Also the product of a shared bit and a number."""
        product = self.product((cells, 1, 1, 1), bits=1, width=width)
        return product + self.dealt * self.widen(cells, width)

    def compare(self, cells: int, bits: int) -> float:
        return cells * (bits * self._mine(0.5, 0.75) if self.dealt else self._by_tables(bits))

    def equal(self, cells: int, bits: int) -> float:
        return cells * ((bits - 1) * self._mine(0.25, 0.5) if self.dealt else self._by_tables(bits))

    def divide(self, cells: int, *, bits: int, digits: int) -> float:
        """With a remainder of so many `bits` and a quotient of so many binary `digits`."""
        width, compared = max(64, bits + 1), bits - digits // 2
        at_once = digits_at_once(cells, compared)
        tries = digits // at_once * ((1 << at_once) - 1) + (1 << digits % at_once) - 1
        each = self.compare(cells, compared) + self.select(cells, width) + self.widen(cells)
        return tries * each

    def open(self, cells: int, width: int = 64) -> float:
        """If it is opened to this party."""
        return self._mine(cells * ring.container(width) // 8, 0)

    def _by_tables(self, bits: int) -> float:
        digits = -(-bits // DIGIT)
        leaves = bits * _TRANSFER if self._second else 4 * digits
        return self._mine(leaves + (digits - 1) * _TRANSFER, 0)

    def _mine(self, from_peer: float, from_dealer: float) -> float:
        return self._computes * from_peer + (self.dealt and self._second) * from_dealer
