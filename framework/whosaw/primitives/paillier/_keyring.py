"""Which keys are acceptable, and the ones that a party has met during a run."""

from typing import Any

import msgspec

from whosaw.primitives.paillier._groups import Group, PublicGroup, key_id
from whosaw.primitives.paillier._stand_in import StandInGroup
from whosaw.runtime.params import Params
from whosaw.runtime.party import Party

DEFAULT_BITS, SAFE_BITS = 3072, 2048
MIN_BITS, MAX_BITS = 256, 16384


class PaillierParams(Params, frozen=True, kw_only=True):
    """Subclass this for a protocol's parameters, to let scenarios choose the size of its keys."""

    key_bits: int = DEFAULT_BITS
    insecure_small_keys: bool = False

    def __post_init__(self) -> None:
        check_new_size(self.key_bits, self.insecure_small_keys)


def check_size(bits: int, insecure_small_keys: bool) -> None:
    if not MIN_BITS <= bits <= MAX_BITS:
        raise ValueError(f"a Paillier key has {MIN_BITS} to {MAX_BITS} bits, not {bits}")
    if bits < SAFE_BITS and not insecure_small_keys:
        raise ValueError(
            f"a Paillier key of {bits} bits is too weak: use at least {SAFE_BITS}, "
            "or set insecure_small_keys for an experiment"
        )


def check_new_size(bits: int, insecure_small_keys: bool) -> None:
    check_size(bits, insecure_small_keys)
    if bits % 2:
        raise ValueError(f"a Paillier key has an even number of bits, not {bits}")


def allows_small_keys(me: Party) -> bool:
    return getattr(me.params, "insecure_small_keys", False) is True


class KeyFields(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A public key on the wire."""

    modulus: bytes
    simulated: bool

    @property
    def n(self) -> int:
        return int.from_bytes(self.modulus, "little")

    @property
    def faults(self) -> list[str]:
        bits = self.n.bit_length()
        return [f"a {bits}-bit key"] if bits < SAFE_BITS else []

    def group(self, me: Party) -> Group:
        """The receiver's own object for this key, which keeps its tables for the whole run."""
        if self.simulated and me.stand_ins is None:
            raise ValueError("its key is a stand-in, which only an audit's replay may use")
        known: Group | None = me.state.get((Group, self.modulus, self.simulated))
        if known is None:
            bits, agreed = self.n.bit_length(), getattr(me.params, "key_bits", 0)
            check_size(bits, allows_small_keys(me))
            if bits < agreed:
                raise ValueError(f"its key has {bits} bits, but key_bits is {agreed}")
            if self.n % 2 == 0 or not self.modulus[-1]:
                raise ValueError("its key is not a Paillier modulus")
            known = (StandInGroup if self.simulated else PublicGroup)(self.n, lambda: me.random)
            me.state[Group, self.modulus, self.simulated] = known
        return known


def key_fields(group: Group) -> dict[str, Any]:
    return {"modulus": group.encoded, "simulated": group.simulated}


def remember(me: Party, group: Group) -> None:
    """Tell the audit of a private key that this party holds, wherever it got it."""
    entry = (Group, group.encoded, group.simulated)
    if group.secret is not None and getattr(me.state.get(entry), "secret", None) is None:
        me.state[entry] = group
        me.keep_key(key_id(group.encoded), group.secret)
