"""What the protocols here send, for a protocol's `costs`."""

from dataclasses import dataclass

from whosaw.primitives.paillier import paillier_bytes
from whosaw.primitives.paillier._layout import SLACK


@dataclass(frozen=True, kw_only=True)
class AssistTraffic:
    """The bytes of ciphertext that the key holder receives, or else the evaluator."""

    key_bits: int
    key_holder: bool

    def product(self, operands: int, bits: int, results: int) -> int:
        """Of `multiply` or `dot`, on so many cells in all, whose ranges have `bits`."""
        slots = max(1, (self.key_bits - 1) // (bits + SLACK + 1))
        count = -(-operands // slots) if self.key_holder else results
        return paillier_bytes(self.key_bits, (count,))

    def compare(self, cells: int, bits: int) -> int:
        """Of `at_least` or `bits`, where a difference or a value has `bits`, with its sign."""
        return bits * self.product(cells, bits, cells)
