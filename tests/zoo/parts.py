"""What the listed protocols share."""

from whosaw import Integers, Message
from zoo.specimen import Specimen

TOP = 2**16 - 1
VALUE = Integers(0, TOP)
WORD = 2**64
PRIME = 2**61 - 1


class Numbers(Message):
    values: list[int]


class Blob(Message):
    data: bytes


def twins(name, build, *observer, params=None):
    """`build(leaky)` both ways, with one party for each role and named after it."""
    pair = []
    for label, leaky in ((name, True), (f"{name}, repaired", False)):
        protocol = build(leaky)
        roles = {role: role for role in protocol.roles}
        pair.append(Specimen(label, protocol, observer, leaky, roles, params))
    return pair
