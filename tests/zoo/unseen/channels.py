"""Hand-rolled secure channels, seen from outside."""

import zlib

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from whosaw import Integers, Protocol
from zoo.specimen import Specimen
from zoo.unseen._wire import hear_bytes, own_roles, tell_bytes

ZERO_NONCE = bytes(12)


async def handshake(me, peer):
    secret = X25519PrivateKey.from_private_bytes(me.random.bytes(32))
    await tell_bytes(me, peer, secret.public_key().public_bytes_raw())
    shared = secret.exchange(X25519PublicKey.from_public_bytes(*await hear_bytes(me, peer)))
    return AESGCM(HKDF(SHA256(), 32, None, b"upload").derive(shared))


def upload(name, observer, seal, unseal, *, leaky):
    """A phone sends twelve small readings to a server, under a key agreed for this run alone."""
    protocol = Protocol(name)

    @protocol.role("phone", holds=Integers(0, 3, shape=12))
    async def phone(me, readings):
        cipher = await handshake(me, "server")
        await tell_bytes(me, "server", seal(cipher, bytes(readings.tolist()), me.random))

    @protocol.role("server")
    async def server(me):
        cipher = await handshake(me, "phone")
        return list(unseal(cipher, *await hear_bytes(me, "phone")))

    protocol.ideal(lambda world: {"server": world.inputs["phone"].tolist()})
    return Specimen(name, protocol, (observer,), leaky, own_roles("phone", "server"))


def compressed_then_jittered():
    """Leaks: random padding blurs the compressed length, but leaves its mean to the data."""

    def seal(cipher, data, random):
        return cipher.encrypt(ZERO_NONCE, zlib.compress(data) + bytes(random.below(16)), None)

    def unseal(cipher, box):
        return zlib.decompressobj().decompress(cipher.decrypt(ZERO_NONCE, box, None))

    return upload("compressed-then-jittered", "network", seal, unseal, leaky=True)


def counter_that_restarts():
    """Leaks: every record is sealed apart under the same nonce, so equal records look equal.

    The boxes are joined behind a random session tag, as one string of bytes.
    """

    def seal(cipher, data, random):
        boxes = [cipher.encrypt(ZERO_NONCE, data[at : at + 3], None) for at in range(0, 12, 3)]
        return random.bytes(5) + b"".join(boxes)

    def unseal(cipher, box):
        starts = range(5, len(box), 19)
        return b"".join(cipher.decrypt(ZERO_NONCE, box[at : at + 19], None) for at in starts)

    return upload("counter-that-restarts", "wiretap", seal, unseal, leaky=True)


def zero_nonce_used_once():
    """Sound: the nonce is constant and the plaintext mostly zeros, but the key seals one box."""

    def seal(cipher, data, _):
        return ZERO_NONCE + cipher.encrypt(ZERO_NONCE, data.ljust(48, b"\0"), None)

    def unseal(cipher, box):
        return cipher.decrypt(box[:12], box[12:], None)[:12]

    return upload("zero-nonce-used-once", "wiretap", seal, unseal, leaky=False)


def length_that_wraps():
    """Sound: the length moves with the data in every run, but is uniform on the same 32 values."""

    def seal(cipher, data, random):
        padding = (len(data.rstrip(b"\0")) + sum(data) + random.below(32)) % 32
        return cipher.encrypt(ZERO_NONCE, data + bytes(padding), None)

    def unseal(cipher, box):
        return cipher.decrypt(ZERO_NONCE, box, None)[:12]

    return upload("length-that-wraps", "network", seal, unseal, leaky=False)


SPECIMENS = [
    compressed_then_jittered(),
    counter_that_restarts(),
    zero_nonce_used_once(),
    length_that_wraps(),
]
