"""An encrypted array on the wire: what is checked on arrival, and what an audit sees of it."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any
from zlib import crc32

import msgspec

from whosaw.primitives.paillier._groups import (
    Group,
    PrivateGroup,
    PublicGroup,
    key_id,
    system_random,
)
from whosaw.primitives.paillier._keyring import MAX_BITS, MIN_BITS, KeyFields
from whosaw.primitives.paillier._layout import Layout
from whosaw.primitives.paillier._packed import Packed
from whosaw.primitives.paillier._plain import Range, flat, objects
from whosaw.primitives.paillier._stand_in import StandInGroup
from whosaw.runtime.wiretypes import TAG, Contents, Modular

MAX_SCALE = 1 << 1000
"""Beyond this, the least step of a result would vanish in a float."""

Positive = Annotated[int, msgspec.Meta(gt=0)]
Length = Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]


class ArrayFields(KeyFields, frozen=True):
    """All but `data` is public, and independent of the values."""

    shape: Annotated[tuple[Length, ...], msgspec.Meta(max_length=32)]
    layout: Layout
    bounds: Range
    scale: Positive
    unit: Positive
    foreign: bool
    data: bytes

    @classmethod
    def read(cls, fields: Mapping[str, Any]) -> "ArrayFields":
        parsed = msgspec.convert({k: v for k, v in fields.items() if k != TAG}, cls)
        if not MIN_BITS <= parsed.n.bit_length() <= MAX_BITS:
            raise ValueError(f"its key has {parsed.n.bit_length()} bits")
        parsed.layout.check(parsed.shape, parsed.n)
        if parsed.bounds.span < 0 or not parsed.layout.room.holds(parsed.bounds):
            raise ValueError("its bounds do not fit its packing")
        if max(parsed.scale, parsed.unit) > MAX_SCALE:
            raise ValueError("its scale is out of range")
        needed = math.prod(parsed.layout.blocks(parsed.shape)) * 2 * len(parsed.modulus)
        if len(parsed.data) != needed:
            raise ValueError(f"its shape needs {needed} bytes, not {len(parsed.data)}")
        return parsed

    def packed(self, group: Group) -> Packed:
        elements = objects(group.load(self.data), self.layout.blocks(self.shape))
        junk = 1 << self.layout.width  # the sender has masked any neighbours
        return Packed(group, self.layout, self.shape, elements, junk, self.foreign)

    def contents(self) -> Contents:
        group, faults = _observed(self.n, self.simulated, None), self.faults
        if group.any_trivial(group.load(self.data)):
            faults.append("a ciphertext without noise, which anybody can read")
        data = memoryview(self.data)
        ciphertexts = [data[at : at + group.size] for at in range(0, len(data), group.size)]
        return Contents(math.prod(self.shape), key_id(self.modulus), ciphertexts, faults)

    def view(self, keys: Mapping[str, Any]) -> dict[str, Any]:
        """Values come as integers, in steps of 1/scale. Metadata is a checksum, to be compared."""
        name = key_id(self.modulus)
        group = _observed(self.n, self.simulated, tuple(keys[name]) if name in keys else None)
        packed = self.packed(group)
        elements = flat(packed.elements)
        form = (name, self.shape, self.layout, self.bounds, self.scale, self.unit, self.foreign)
        seen: dict[str, Any] = {"bounds and packing": crc32(repr(form).encode())}
        if name not in keys:
            modulus = self.n if self.simulated else self.n**2
            return seen | {"ciphertexts": Modular(group.outside(elements), modulus)}
        above, rest = packed.open(group, self.bounds, whole=True)
        values = objects((x + self.bounds.low for x in flat(above)), self.shape)
        seen["values"] = Modular(values, self.n) if self.layout.modular else values
        seen["noise"] = Modular(*group.noise(elements))
        return seen | {"other slots": rest} if rest else seen


@lru_cache(maxsize=64)
def _observed(n: int, simulated: bool, secret: tuple[int, ...] | None) -> Group:
    if simulated:
        return StandInGroup(n, system_random)
    if secret is None:
        return PublicGroup(n, system_random)
    return PrivateGroup(secret[0], secret[1], system_random)
