"""RSA encryption of small integers, with OAEP (RFC 8017, SHA-256, no label) or with no padding.

`cryptography` takes no randomness from its caller, so its keys and padding could not be replayed.
It does decrypt OAEP under a real key.

The stand-in is the same cipher under a modulus of the same size that has many short primes. That
is quick to make and to decrypt under, and hides nothing of how the real one behaves.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from hashlib import sha256
from operator import index
from typing import Annotated, Any, Literal, Self

import gmpy2
import msgspec

from whosaw.primitives.primes import random_prime
from whosaw.runtime.errors import PeerError, ProtocolError
from whosaw.runtime.party import Party
from whosaw.runtime.randomness import Random
from whosaw.runtime.wiretypes import TAG, Contents, Modular, WireType

Padding = Literal["oaep", "textbook"]

EXPONENT = 65537
DEFAULT_BITS, MIN_BITS, MAX_BITS = 3072, 2048, 16384

_HASH = 32
_OVERHEAD = 2 * _HASH + 2
_NO_LABEL = sha256(b"").digest()
_SHORT_PRIME = 62


@dataclass(frozen=True)
class RsaPublicKey(WireType, name="rsa-key"):
    n: int = field(repr=False)

    def __post_init__(self) -> None:
        if not MIN_BITS <= self.n.bit_length() <= MAX_BITS or self.n % 2 == 0:
            raise ValueError(f"an RSA modulus is odd and has {MIN_BITS} to {MAX_BITS} bits")

    @property
    def size(self) -> int:
        """Bytes in a ciphertext."""
        return -(-self.n.bit_length() // 8)

    @property
    def id(self) -> str:
        return "rsa-" + sha256(self.n.to_bytes(self.size)).hexdigest()[:16]

    def encrypt(
        self, values: Iterable[int], *, width: int, random: Random, padding: Padding = "oaep"
    ) -> "RsaEncrypted":
        """Encrypt integers that are not negative, of `width` bytes each.

        OAEP puts as many in a ciphertext as fit. Textbook RSA takes them one by one, and hides
        no value that can be guessed: it is here for studying protocols that use it.
        """
        step, cells = self.capacity(width, padding), [index(v).to_bytes(width) for v in values]
        blocks = [b"".join(cells[at : at + step]) for at in range(0, len(cells), step)]
        if padding == "oaep":
            blocks = [_padded(block, self.size, random.bytes(_HASH)) for block in blocks]
        powers = gmpy2.powmod_base_list([int.from_bytes(b) for b in blocks], EXPONENT, self.n)
        data = b"".join(int(power).to_bytes(self.size) for power in powers)
        return RsaEncrypted(self, padding, width, len(cells), data)

    def capacity(self, width: int, padding: Padding) -> int:
        """How many values go in one ciphertext."""
        return _capacity(self.size, width, padding)

    def to_wire(self) -> dict[str, Any]:
        return {"modulus": self.n.to_bytes(self.size)}

    @classmethod
    def from_wire(cls, fields: dict[str, Any], me: Party) -> Self:
        key = cls(int.from_bytes(msgspec.convert(fields["modulus"], bytes)))
        if (bits := key.n.bit_length()) < (agreed := getattr(me.params, "key_bits", 0)):
            raise ValueError(f"its key has {bits} bits, but key_bits is {agreed}")
        return key

    @classmethod
    def contents(cls, fields: dict[str, Any]) -> Contents:
        return Contents(0)

    @classmethod
    def view(cls, fields: dict[str, Any], keys: Mapping[str, Any]) -> Any:
        return {"modulus": int.from_bytes(fields["modulus"])}


class _Fields(msgspec.Struct, forbid_unknown_fields=True):
    modulus: bytes
    padding: Padding
    width: int
    count: Annotated[int, msgspec.Meta(ge=0)]
    data: bytes


@dataclass(frozen=True)
class RsaEncrypted(WireType, name="rsa"):
    """Integers under an RSA key. Its length shows their count and their width."""

    key: RsaPublicKey
    padding: Padding
    width: int
    count: int
    data: bytes = field(repr=False)

    def __len__(self) -> int:
        return self.count

    @property
    def ciphertexts(self) -> list[bytes]:
        size = self.key.size
        return [self.data[at : at + size] for at in range(0, len(self.data), size)]

    def to_wire(self) -> dict[str, Any]:
        form = {"padding": self.padding, "width": self.width, "count": self.count}
        return self.key.to_wire() | form | {"data": self.data}

    @classmethod
    def from_wire(cls, fields: dict[str, Any], me: Party) -> Self:
        return cls._read(fields)

    @classmethod
    def contents(cls, fields: dict[str, Any]) -> Contents:
        sealed = cls._read(fields)
        return Contents(sealed.count, sealed.key.id, sealed.ciphertexts)

    @classmethod
    def view(cls, fields: dict[str, Any], keys: Mapping[str, Any]) -> Any:
        sealed = cls._read(fields)
        numbers = Modular([*map(int.from_bytes, sealed.ciphertexts)], sealed.key.n)
        seen = {"count": sealed.count, "width": sealed.width, "ciphertexts": numbers}
        primes = keys.get(sealed.key.id)
        return seen if primes is None else seen | {"values": _key(tuple(primes)).decrypt(sealed)}

    @classmethod
    def _read(cls, fields: Mapping[str, Any]) -> Self:
        given = msgspec.convert({k: v for k, v in fields.items() if k != TAG}, _Fields)
        key = RsaPublicKey(int.from_bytes(given.modulus))
        needed = rsa_bytes(key.n.bit_length(), given.count, given.width, given.padding)
        if len(given.data) != needed:
            raise ValueError(f"its {given.count} values need {needed} bytes, not {len(given.data)}")
        sealed = cls(key, given.padding, given.width, given.count, given.data)
        if any(int.from_bytes(ciphertext) >= key.n for ciphertext in sealed.ciphertexts):
            raise ValueError("a ciphertext is not below its modulus")
        return sealed


class RsaKey:
    """A private key. No message can hold one. In a protocol, get it from `rsa_key`."""

    def __init__(self, primes: tuple[int, ...]) -> None:
        self.primes, self.public = primes, RsaPublicKey(n := math.prod(primes))
        self._parts = [
            (p, gmpy2.invert(EXPONENT, p - 1), n // p * gmpy2.invert(n // p, p)) for p in primes
        ]

    def decrypt(self, sealed: RsaEncrypted) -> list[int]:
        if sealed.key != self.public:
            raise PeerError("these values are encrypted under another key")
        width = sealed.width
        if sealed.padding == "textbook":
            blocks = self._roots(sealed.ciphertexts)
            data = b"".join(block.lstrip(b"\0").rjust(width, b"\0") for block in blocks)
        else:
            try:
                data = b"".join(self._messages(sealed.ciphertexts))
            except ValueError:
                raise PeerError("a ciphertext's padding is not valid") from None
        if len(data) != sealed.count * width:
            raise PeerError("a ciphertext does not hold what it is said to")
        return [int.from_bytes(data[at : at + width]) for at in range(0, len(data), width)]

    def _messages(self, ciphertexts: list[bytes]) -> Iterable[bytes]:
        if len(self.primes) > 2:  # a stand-in, which OpenSSL does not take
            return map(_unpadded, self._roots(ciphertexts))
        return map(self._open_oaep, ciphertexts)

    @cached_property
    def _open_oaep(self) -> Callable[[bytes], bytes]:
        from cryptography.hazmat.primitives.asymmetric import padding, rsa
        from cryptography.hazmat.primitives.hashes import SHA256

        p, q = self.primes
        d, public = pow(EXPONENT, -1, math.lcm(p - 1, q - 1)), rsa.RSAPublicNumbers(EXPONENT, p * q)
        numbers = rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public)
        key = numbers.private_key(unsafe_skip_rsa_key_validation=True)  # it would retest our primes
        oaep = padding.OAEP(padding.MGF1(SHA256()), SHA256(), None)
        return lambda ciphertext: key.decrypt(ciphertext, oaep)

    def _roots(self, ciphertexts: list[bytes]) -> list[bytes]:
        """By Chinese remainders, once for each distinct ciphertext."""
        distinct = {c: gmpy2.mpz(int.from_bytes(c)) for c in ciphertexts}
        totals, bases = [0] * len(distinct), list(distinct.values())
        for prime, exponent, unit in self._parts:
            residues = gmpy2.powmod_base_list(bases, exponent, prime)
            totals = [total + r * unit for total, r in zip(totals, residues, strict=True)]
        roots = {c: int(t % self.public.n) for c, t in zip(distinct, totals, strict=True)}
        return [roots[ciphertext].to_bytes(self.public.size) for ciphertext in ciphertexts]


async def rsa_key(me: Party) -> RsaKey:
    """A new key pair, as large as the parameter `key_bits` if the protocol has one."""
    bits, seed = getattr(me.params, "key_bits", DEFAULT_BITS), me.key_random()
    if not MIN_BITS <= bits <= MAX_BITS:
        raise ProtocolError(f"an RSA key has {MIN_BITS} to {MAX_BITS} bits, not {bits}")
    if me.stand_ins is not None and me.stand_ins.covers("rsa"):
        key = _stand_in(bits, seed.bytes(32))
    else:
        key = RsaKey(await me.compute(_primes, bits, bits // 2, seed))
    me.keep_key(key.public.id, list(key.primes))
    return key


def rsa_bytes(key_bits: int, count: int, width: int, padding: Padding = "oaep") -> int:
    """What `count` values of `width` bytes take once they are encrypted."""
    size = -(-key_bits // 8)
    return -(-count // _capacity(size, width, padding)) * size


def _capacity(size: int, width: int, padding: Padding) -> int:
    if padding not in ("oaep", "textbook"):
        raise ValueError(f'the padding is "oaep" or "textbook", not {padding!r}')
    room = size - _OVERHEAD
    if not 0 < width <= room:
        raise ValueError(f"this key takes values of 1 to {room} bytes, not {width}")
    return room // width if padding == "oaep" else 1


_key = lru_cache(maxsize=256)(RsaKey)


@lru_cache(maxsize=256)
def _stand_in(bits: int, seed: bytes) -> RsaKey:
    return RsaKey(_primes(bits, _SHORT_PRIME, Random(seed, path="keys")))


def _primes(bits: int, size: int, random: Random) -> tuple[int, ...]:
    """Primes of `size` bits, and a last one that makes their product exactly `bits` long."""
    quarter = 1 << size - 2
    primes = [random_prime(3 * quarter, quarter, EXPONENT, random) for _ in range(bits // size - 1)]
    least = (1 << bits - 1) // math.prod(primes) + 1
    return (*primes, random_prime(least, least // 2, EXPONENT, random))


def _padded(message: bytes, size: int, seed: bytes) -> bytes:
    body = _masked(_NO_LABEL + (b"\1" + message).rjust(size - 2 * _HASH - 1, b"\0"), seed)
    return b"\0" + _masked(seed, body) + body


def _unpadded(block: bytes) -> bytes:
    seed, masked = block[1 : 1 + _HASH], block[1 + _HASH :]
    body = _masked(masked, _masked(seed, masked))
    marked = body[_HASH:].lstrip(b"\0")
    if block[0] or not body.startswith(_NO_LABEL) or not marked.startswith(b"\1"):
        raise ValueError("invalid padding")
    return marked[1:]


def _masked(data: bytes, seed: bytes) -> bytes:
    """XOR with the stream that MGF1 makes of the seed."""
    counters = range(-(-len(data) // _HASH))
    stream = b"".join(sha256(seed + counter.to_bytes(4)).digest() for counter in counters)
    return (int.from_bytes(data) ^ int.from_bytes(stream[: len(data)])).to_bytes(len(data))
