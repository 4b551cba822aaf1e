"""Shares on their way between parties."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from whosaw.primitives.shamir._field import Array, field_of, is_size
from whosaw.primitives.shared import ring
from whosaw.runtime.messages import Message
from whosaw.runtime.party import Party
from whosaw.runtime.wiretypes import Contents, Modular, WireType


@dataclass(frozen=True, eq=False, repr=False)
class Residues(WireType, name="residues"):
    """A vector modulo the greatest prime below 2^bits."""

    values: Array
    bits: int

    def to_wire(self) -> dict[str, Any]:
        return {"limbs": ring.to_limbs(self.values, self.bits), "bits": self.bits}

    @classmethod
    def from_wire(cls, fields: dict[str, Any], me: Party) -> Self:
        limbs, bits = fields["limbs"], fields["bits"]
        if not is_size(bits) or (*limbs.shape[1:], limbs.dtype) != ring.limb_layout(bits):
            raise ValueError("residues whose words do not fit their field")
        values = ring.from_limbs(limbs, ring.container(bits))
        if int(values.max(initial=0)) >= field_of(bits).prime:
            raise ValueError("a residue is not below its prime")
        return cls(values, bits)

    @classmethod
    def contents(cls, fields: dict[str, Any]) -> Contents:
        return Contents(len(fields["limbs"]))

    @classmethod
    def view(cls, fields: dict[str, Any], keys: Mapping[str, Any]) -> Any:
        bits = fields["bits"]
        return {"values": Modular(ring.from_limbs(fields["limbs"], bits), field_of(bits).prime)}


class Form(Message):
    """What both ends must agree on, or their results would be wrong with no error."""

    members: tuple[str, ...]
    threshold: int
    shape: tuple[int, ...]
    kind: tuple[int, int, int, bool]


class Points(Message):
    residues: Residues
