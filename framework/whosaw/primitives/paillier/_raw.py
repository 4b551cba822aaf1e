"""The functions of `whosaw.hazmat`."""

from dataclasses import replace
from typing import Any

from whosaw.primitives.paillier._array import Encrypted, fixed_range
from whosaw.primitives.paillier._keys import PaillierKey, PaillierPublicKey, encrypted, imported
from whosaw.primitives.paillier._layout import Layout
from whosaw.primitives.paillier._plain import Numbers, objects


def encrypt_mod_n(key: PaillierKey | PaillierPublicKey, values: Any) -> Encrypted:
    """Textbook Paillier: a ciphertext for each value, no bounds, and results that wrap modulo n.

    They decrypt to residues from 0 to n − 1, and are still re-randomised when sent.
    """
    layout = Layout.modulo(key.n)
    return encrypted(key._group, Numbers(values).fixed(1), layout, layout.room, 1)


def mod_n(array: Encrypted) -> Encrypted:
    """Forget the bounds and the scale of an array that is not packed."""
    layout = Layout.modulo(array.key.n)
    return Encrypted(_relabelled(array, layout), layout.room, layout.room)


def assume_within(array: Encrypted, low: int, high: int) -> Encrypted:
    """Give bounds to an array that is not packed. Nothing checks them before decryption."""
    bounds = fixed_range(low, high, array.scale)
    packed = _relabelled(array, array.key._bare(bounds))
    return Encrypted(packed, bounds, bounds, array.scale, array._unit)


def raw(array: Encrypted, *, rerandomise: bool = False, mask: bool = False) -> Encrypted:
    """The same array, to be sent just as it is, unless one protection is asked for.

    Without new noise the key's owner can work out the plaintexts that were applied to it. Without
    masks it reads whatever was computed in the slots beside a result.
    """
    return replace(array, _blinds=rerandomise, _masks=mask)


def ciphertexts(array: Encrypted) -> Any:
    """The integers modulo n², with no new noise. In an audit's replay, what shows of them."""
    packed = array._packed
    return objects(packed.group.outside(packed.elements.ravel().tolist()), packed.elements.shape)


def from_ciphertexts(key: PaillierKey | PaillierPublicKey, integers: Any) -> Encrypted:
    """An array modulo n, from the ciphertexts of any Paillier library that takes g = n + 1."""
    layout = Layout.modulo(key.n)
    packed = imported(key._group, Numbers(integers).fixed(1), layout)
    return Encrypted(packed, layout.room, layout.room)


def _relabelled(array: Encrypted, layout: Layout) -> Any:
    if not array._packed.layout.bare:
        raise ValueError("this array is packed; encrypt it without `largest`")
    return replace(array._packed, layout=layout)
