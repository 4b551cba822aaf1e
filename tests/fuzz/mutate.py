"""Seeded damage to bytes and to trees. WHOSAW_FUZZ=100 tries a hundred times as many cases."""

import copy
import os
import random

ODD_VALUES = [
    *(None, True, 0, -1, 1, 2**31, 2**63 - 1, -(2**63), 0.5, float("inf"), float("nan")),
    *("", "ann", "bob", "../ann", "\x00", "\x1b[2J", "x" * 300, "a:1", "-----BEGIN", "$", "1/0"),
    *([], [[]], [None], ["ann", "ann"], [1, 2], {}, {"": {}}, {"$": "paillier"}, {"file": "."}),
]
_ODD_BYTES = [
    *(b"\xff\xff\xff\xff", b"\x00\x00\x00\x00", b"\xdd\xff\xff\xff\xff", b"\xdf\x7f\xff\xff\xff"),
    *(b"\xc6\xff\xff\xff\xff", b"\xc9\x00\x00\x00\x01\x03", b"\xd6\xff", b"\xc1", b"\x91" * 3000),
    *(b"[" * 3000, b"\n", b'"', b"'''", b"=", b".", b"\\u0000", b"9" * 5000, b"\xed\xa0\x80"),
]


def chances(cases):
    """One generator for each case, so that a failure's note names a case that can be run alone."""
    return map(_Chance, range(round(cases * float(os.environ.get("WHOSAW_FUZZ", 1)))))


class _Chance(random.Random):
    def __init__(self, case):
        super().__init__(case)
        self._case = case

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        if error:
            error.add_note(f"fuzz case {self._case}")

    def bytes_like(self, original):
        data = bytearray(original)
        for _ in range(self.choice([1, 1, 2, 5])):
            at, other = self.randint(0, len(data)), self.randint(0, len(data))
            width = self.choice([0, 1, 1, 1, 4, len(data)])
            data[at : at + width] = self.choice(
                [b"", self.randbytes(1), self.choice(_ODD_BYTES), data[other : other + 30]]
            )
        return bytes(data)

    def tree_like(self, original, odd=ODD_VALUES):
        """With some value replaced, dropped, or copied to a place where it does not belong."""
        tree = copy.deepcopy(original)
        for _ in range(self.choice([1, 1, 2])):
            if not (places := list(_places(tree))):
                break
            (branch, key), (source, other) = self.choice(places), self.choice(places)
            if (dice := self.random()) < 0.15:
                del branch[key]
            else:
                branch[key] = copy.deepcopy(source[other] if dice < 0.35 else self.choice(odd))
        return tree


def _places(tree):
    if isinstance(tree, list | dict):
        for key in range(len(tree)) if isinstance(tree, list) else tree:
            yield tree, key
            yield from _places(tree[key])
