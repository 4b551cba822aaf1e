"""Keys: making them, encrypting, decrypting, and exchanging both with python-paillier."""

import math
import operator
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, Self

import gmpy2
import msgspec
import numpy as np

from whosaw.primitives.paillier._array import Encrypted, fixed_range
from whosaw.primitives.paillier._groups import (
    Group,
    PrivateGroup,
    PublicGroup,
    Source,
    draw_primes,
    key_id,
    system_random,
)
from whosaw.primitives.paillier._keyring import (
    DEFAULT_BITS,
    KeyFields,
    allows_small_keys,
    check_new_size,
    check_size,
    key_fields,
    remember,
)
from whosaw.primitives.paillier._layout import Along, Layout
from whosaw.primitives.paillier._packed import Packed
from whosaw.primitives.paillier._plain import Numbers, Objects, Range, Shape, flat, objects
from whosaw.primitives.paillier._stand_in import StandInGroup, stand_in_modulus
from whosaw.primitives.paillier._wire import MAX_SCALE
from whosaw.runtime.party import Party
from whosaw.runtime.randomness import Random
from whosaw.runtime.wiretypes import Contents, WireType

Bounds = tuple[Any, Any]

_ORDINARY_BOUNDS = (-(2**64), 2**64)
_PHE_BASE_BITS = 4  # phe writes a number as mantissa · 16^exponent


class _Key:
    """What either half of a key pair can do."""

    def __init__(self, group: Group) -> None:
        self._group = group

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {key_id(self._group.encoded)}, {self.bits} bits>"

    @property
    def n(self) -> int:
        return self._group.n

    @property
    def bits(self) -> int:
        return self._group.bits

    def encrypt(
        self,
        values: Any,
        *,
        bounds: Bounds | None = None,
        largest: Any = None,
        smallest: Any = None,
        scale: int = 1,
        along: Along = "auto",
        shares: bool = False,
    ) -> Encrypted:
        """Encrypt a number or an array. Every option is public.

        `bounds` hold the values, and default to ±2^64. Reals are rounded to multiples of
        1/`scale`. Declaring the `largest` result to be computed from the array lets many values
        share a ciphertext; `smallest` defaults to minus that. A matrix is then packed `along` its
        first axis, whose entries can no longer be mixed or separated. A vector, or an array with
        `along=None`, is packed more loosely and allows everything. `shares` leaves room for
        `into_shares`.
        """
        if not 0 < (scale := operator.index(scale)) <= MAX_SCALE:
            raise ValueError("`scale` counts the steps in a unit, from 1 to 2^1000")
        entries = Numbers(values).fixed(scale)
        low, high = _ORDINARY_BOUNDS if bounds is None else bounds
        limits = fixed_range(low, high, scale)
        if entries.size and not limits.holds(Range.of(entries.flat)):
            raise OverflowError(f"a value to encrypt is outside its `bounds`, {low} to {high}")
        if largest is None:
            if smallest is not None or along not in ("auto", None):
                raise ValueError("`smallest` and `along` need `largest`")
            return encrypted(self._group, entries, self._bare(limits), limits, scale)
        if bounds is None:
            raise ValueError("`largest` needs the `bounds` of the values themselves")
        room = _declared(smallest, largest, scale)
        if not room.holds(limits):
            raise ValueError("`smallest` and `largest` must enclose `bounds`")
        layout = _packing(room, scale, entries.shape, self.bits, along, shares)
        return encrypted(self._group, entries, layout, limits, scale)

    def import_phe(
        self, numbers: Any, *, bounds: Bounds | None = None, scale: int = 1
    ) -> Encrypted:
        """An array of phe's `EncryptedNumber`s, whose `bounds` the caller vouches for.

        Their exponents show magnitudes, so all are brought to one public `scale`, a power of 16.
        """
        given, exponent = np.asarray(numbers, object), _phe_exponent(scale)
        if scale != 16**-exponent:
            raise ValueError("phe's numbers need a `scale` that is a power of 16")
        for number in given.flat:
            if number.public_key.n != self.n:
                raise ValueError("a number is encrypted under another key")
            if number.exponent < exponent:
                raise ValueError(f"a number needs a `scale` of 16**{-number.exponent} or more")
        raw = [x.decrease_exponent_to(exponent).ciphertext(be_secure=False) for x in given.flat]
        low, high = bounds or _ORDINARY_BOUNDS
        limits = fixed_range(low, high, scale)
        packed = imported(self._group, objects(raw, given.shape), self._bare(limits))
        return Encrypted(packed, limits, limits, scale, scale)

    def export_phe(self, array: Encrypted) -> Any:
        """As phe's `EncryptedNumber`, or nested lists of them, re-randomised."""
        from phe import EncryptedNumber

        self._check_owns(array)
        if not array._packed.layout.bare:
            raise ValueError("phe cannot read packed values; encrypt without `largest`")
        exponent, public = _phe_exponent(array.scale), self._phe_public()
        if 16**-exponent % array.scale:
            raise ValueError("phe can only represent a `scale` that is a power of two")
        whole = array._times_public(16**-exponent // array.scale, 16**-exponent)
        elements = whole._sealed(self._group.random())._packed.elements
        numbers = (EncryptedNumber(public, int(element), exponent) for element in elements.flat)
        return objects(numbers, array.shape).tolist()

    def _bare(self, limits: Range) -> Layout:
        layout = Layout.undeclared(self.bits)
        if not layout.room.holds(limits):
            raise OverflowError(f"these `bounds` do not fit a key of {self.bits} bits")
        return layout

    def _phe_public(self) -> Any:
        import phe

        return phe.PaillierPublicKey(_real(self._group).n)

    def _check_owns(self, array: Encrypted) -> None:
        if not isinstance(array, Encrypted):
            raise TypeError(f"expected an Encrypted, not {type(array).__name__}")
        if array._packed.group.n != self.n:
            raise ValueError("this array is encrypted under another key")


class PaillierPublicKey(_Key, WireType, name="paillier-key"):
    """Every `Encrypted` carries one as `.key`. It can also be a message's field by itself."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PaillierPublicKey) and self.n == other.n

    def __hash__(self) -> int:
        return hash(self.n)

    @classmethod
    def from_phe(
        cls, key: Any, *, random: Random | None = None, insecure_small_keys: bool = False
    ) -> Self:
        check_size(key.n.bit_length(), insecure_small_keys)
        return cls(PublicGroup(int(key.n), _source(random)))

    def to_phe(self) -> Any:
        return self._phe_public()

    async def for_sending(self, me: Party, peer: str) -> Self:
        remember(me, self._group)
        return self

    def to_wire(self) -> dict[str, Any]:
        return key_fields(self._group)

    @classmethod
    def from_wire(cls, fields: dict[str, Any], me: Party) -> Self:
        return cls(msgspec.convert(fields, KeyFields).group(me))

    @classmethod
    def contents(cls, fields: dict[str, Any]) -> Contents:
        return Contents(0, faults=KeyFields(fields["modulus"], fields["simulated"]).faults)

    @classmethod
    def view(cls, fields: dict[str, Any], keys: Mapping[str, Any]) -> Any:
        return {"modulus": int.from_bytes(fields["modulus"], "little")}


class PaillierKey(_Key):
    """A private key. No message can hold one. In a protocol, get it from `paillier_key`."""

    @classmethod
    def generate(
        cls,
        bits: int = DEFAULT_BITS,
        *,
        random: Random | None = None,
        insecure_small_keys: bool = False,
    ) -> Self:
        """A key for a plain script. It draws from the operating system unless given a stream."""
        check_new_size(bits, insecure_small_keys)
        source = _source(random)
        return cls(PrivateGroup(*draw_primes(bits, source()), source))

    @classmethod
    def from_phe(
        cls, key: Any, *, random: Random | None = None, insecure_small_keys: bool = False
    ) -> Self:
        check_size(key.public_key.n.bit_length(), insecure_small_keys)
        return cls(PrivateGroup(int(key.p), int(key.q), _source(random)))

    def to_phe(self) -> Any:
        import phe

        return phe.PaillierPrivateKey(self._phe_public(), *self._group.secret or ())

    @property
    def public(self) -> PaillierPublicKey:
        return PaillierPublicKey(self._group)

    def decrypt(self, array: Encrypted, *, exact: bool = False) -> Any:
        """A number or an array: of floats if it has a scale, or `Fraction`s if `exact`.

        Integers are int64 where the public bounds allow, and Python integers otherwise.
        """
        self._check_owns(array)
        packed, bounds = array._packed, array._bounds
        above, rest = packed.open(self._group, bounds, whole=False)
        if max(above.flat, default=0) > bounds.span or (packed.layout.packed and any(rest)):
            raise OverflowError("a decrypted value is outside the bounds that were stated for it")
        values = [x + bounds.low for x in flat(above)]
        kind: type = np.int64 if bounds.magnitude < 1 << 63 else object
        if array.scale > 1:
            divide, kind = (Fraction, object) if exact else (operator.truediv, float)
            values = [divide(value, array.scale) for value in values]
        return np.array(values, kind).reshape(array.shape) if array.shape else values[0]


async def paillier_key(me: Party) -> PaillierKey:
    """A new key pair, as large as the parameter `key_bits` if the protocol has one."""
    bits, random = getattr(me.params, "key_bits", DEFAULT_BITS), me.key_random()
    check_new_size(bits, allows_small_keys(me))
    group: Group
    if me.stand_ins is not None and me.stand_ins.covers("paillier"):
        group = StandInGroup(
            stand_in_modulus(bits, random.bytes(32)), lambda: me.random, owned=True
        )
    else:
        group = PrivateGroup(*await me.compute(draw_primes, bits, random), lambda: me.random)
    remember(me, group)
    return PaillierKey(group)


def paillier_bytes(
    key_bits: int,
    shape: Shape,
    *,
    largest: Any = None,
    smallest: Any = None,
    scale: int = 1,
    along: Along = "auto",
    shares: bool = False,
) -> int:
    """What the ciphertexts of an array take, if it is encrypted with these options."""
    if largest is not None:
        room = _declared(smallest, largest, scale)
        shape = _packing(room, scale, shape, key_bits, along, shares).blocks(shape)
    return math.prod(shape) * 2 * -(-key_bits // 8)


def _declared(smallest: Any, largest: Any, scale: int) -> Range:
    return fixed_range(-largest if smallest is None else smallest, largest, scale)


def _packing(
    room: Range, scale: int, shape: Shape, bits: int, along: Along, shares: bool
) -> Layout:
    """A real factor brings in the scale once more."""
    return Layout.choose(room.times((1, scale)), shape, bits, along, shares)


def encrypted(
    group: Group, values: Objects, layout: Layout, bounds: Range, scale: int
) -> Encrypted:
    random = group.random()
    array = Encrypted(Packed.encrypt(group, layout, values, random), bounds, bounds, scale, scale)
    array._unsent_in = random
    return array


def imported(group: Group, ciphertexts: Objects, layout: Layout) -> Packed:
    elements = [gmpy2.mpz(ciphertext) for ciphertext in ciphertexts.flat]
    if not _real(group).all_valid(elements):
        raise ValueError("a number is no ciphertext under this key")
    shape = ciphertexts.shape
    return Packed(group, layout, shape, objects(elements, shape), foreign=True)


def _real(group: Group) -> Group:
    if group.simulated:
        raise ValueError(
            "an audit's stand-in key has no real ciphertexts; make this key with "
            "PaillierKey.generate(random=me.key_random())"
        )
    return group


def _source(random: Random | None) -> Source:
    return system_random if random is None else lambda: random


def _phe_exponent(scale: int) -> int:
    return -(scale - 1).bit_length() // _PHE_BASE_BITS
