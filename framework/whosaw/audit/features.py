"""Numbers that an observer can work out from its view, for the checks to propose."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import reduce

import gmpy2

from whosaw.audit.flat import ABSENT, Flat, Place, place_name


def number_text(value: int) -> str:
    size = abs(value).bit_length()
    if size > 16 and value & (value - 1) == 0:
        return f"2^{size - 1}"
    return str(value) if size <= 70 else f"<a {size}-bit number>"


def centred(value: int, modulus: int) -> int:
    return (value + modulus // 2) % modulus - modulus // 2 if modulus else value


class Feature(ABC):
    @abstractmethod
    def __call__(self, view: Flat) -> int: ...

    @property
    @abstractmethod
    def places(self) -> Sequence[Place]:
        """The parts of the view that it reads."""


@dataclass(frozen=True)
class Position(Feature):
    place: Place
    index: int

    def __call__(self, view: Flat) -> int:
        values = view.get(self.place, ())
        return values[self.index] if self.index < len(values) else ABSENT

    @property
    def places(self) -> Sequence[Place]:
        return (self.place,)

    def __str__(self) -> str:
        source, path = self.place
        return place_name((source, f"{path}[{self.index}]" if self.index else path))


_UNARY: dict[str, Callable[[int, int], int]] = {
    "{0} mod {1}": operator.mod,
    "{0} & {1}": operator.and_,
    "the count of 1 bits in {0}": lambda value, _: value.bit_count(),
    "the Jacobi symbol of {0} mod {1}": lambda value, modulus: int(gmpy2.jacobi(value, modulus)),
}
RESIDUE, BITS, WEIGHT, JACOBI = _UNARY


@dataclass(frozen=True)
class Unary(Feature):
    formula: str
    position: Position
    argument: int = 0

    def __call__(self, view: Flat) -> int:
        return _UNARY[self.formula](self.position(view), self.argument)

    @property
    def places(self) -> Sequence[Place]:
        return self.position.places

    def __str__(self) -> str:
        return self.formula.format(self.position, number_text(self.argument))


def _recurrences(values: Sequence[int]) -> int:
    return len(values) - len(set(values))


SUMMARIES: dict[str, Callable[[Sequence[int]], int]] = {
    "the count of zeros in {}": lambda values: values.count(0),
    "the count of repeats in {}": _recurrences,
    "the least of {}": min,
    "the greatest of {}": max,
    "the spread of {}": lambda values: max(values) - min(values),
    "the sum of {}": sum,
    "the xor of {}": lambda values: reduce(operator.xor, values),
}
ZEROS, REPEATS = list(SUMMARIES)[:2]


@dataclass(frozen=True)
class Summary(Feature):
    """Something about a set of fields that no shuffle hides."""

    formula: str
    fields: tuple[Place, ...]

    def __call__(self, view: Flat) -> int:
        values = [value for place in self.fields for value in view.get(place, ())]
        return SUMMARIES[self.formula](values) if values else ABSENT

    @property
    def places(self) -> Sequence[Place]:
        return self.fields

    def __str__(self) -> str:
        return self.formula.format(_listed([place_name(place) for place in self.fields], ", "))


@dataclass(frozen=True)
class Count(Feature):
    place: Place
    value: int

    def __call__(self, view: Flat) -> int:
        return view.get(self.place, []).count(self.value)

    @property
    def places(self) -> Sequence[Place]:
        return (self.place,)

    def __str__(self) -> str:
        return f"how often {number_text(self.value)} is in {place_name(self.place)}"


@dataclass(frozen=True)
class Among(Feature):
    """Whether some fields, taken together, show one of a set of patterns."""

    fields: tuple[Place, ...]
    patterns: frozenset[Hashable]

    @staticmethod
    def pattern(view: Flat, fields: Sequence[Place]) -> Hashable:
        return tuple(tuple(view.get(place, ())) for place in fields)

    def __call__(self, view: Flat) -> int:
        return int(self.pattern(view, self.fields) in self.patterns)

    @property
    def places(self) -> Sequence[Place]:
        return self.fields

    def __str__(self) -> str:
        names = _listed([place_name(place) for place in self.fields], ", ")
        return f"whether {names} is one of {len(self.patterns)} patterns"


class _OfPositions(Feature):
    positions: tuple[Position, ...]

    @property
    def places(self) -> Sequence[Place]:
        return [position.place for position in self.positions]


@dataclass(frozen=True)
class Combination(_OfPositions):
    """A weighted sum, as the residue nearest to zero if there is a modulus."""

    positions: tuple[Position, ...]
    weights: tuple[int, ...]
    modulus: int = 0

    def __call__(self, view: Flat) -> int:
        terms = zip(self.weights, self.positions, strict=True)
        return centred(sum(weight * position(view) for weight, position in terms), self.modulus)

    def __str__(self) -> str:
        terms = [
            ("− " if weight < 0 else "+ ")
            + (f"{number_text(abs(weight))} × " if abs(weight) != 1 else "")
            + str(position)
            for weight, position in zip(self.weights, self.positions, strict=True)
        ]
        text = _listed(terms, " ").removeprefix("+ ")
        return f"({text}) mod {number_text(self.modulus)}" if self.modulus else text


@dataclass(frozen=True)
class Xor(_OfPositions):
    """The exclusive or of whole positions or, given `bits`, of one bit of each."""

    positions: tuple[Position, ...]
    bits: tuple[int, ...] = ()

    def __call__(self, view: Flat) -> int:
        values = [position(view) for position in self.positions]
        if self.bits:
            values = [value >> bit & 1 for value, bit in zip(values, self.bits, strict=True)]
        return reduce(operator.xor, values)

    def __str__(self) -> str:
        names = [str(position) for position in self.positions]
        if self.bits:
            names = [f"bit {bit} of {name}" for name, bit in zip(names, self.bits, strict=True)]
        return _listed(names, " xor ")


_BINARY: dict[str, Callable[[int, int, int], int]] = {
    "{0} × {1} mod {2}": lambda a, b, modulus: a * b % modulus,
    "gcd({0}, {1})": lambda a, b, _: int(gmpy2.gcd(a, b)),
    "2^32 × {0} / {1}": lambda a, b, _: (a << 32) // b if b else ABSENT,
    "{0} mod {1}": lambda a, b, _: a % b if b else ABSENT,
    "the count of bits in which {0} and {1} differ": lambda a, b, _: (a ^ b).bit_count(),
}
PRODUCT, GCD, QUOTIENT, REMAINDER, HAMMING = _BINARY


@dataclass(frozen=True)
class Binary(_OfPositions):
    formula: str
    positions: tuple[Position, ...]
    modulus: int = 0

    def __call__(self, view: Flat) -> int:
        first, second = self.positions
        return _BINARY[self.formula](first(view), second(view), self.modulus)

    def __str__(self) -> str:
        return self.formula.format(*self.positions, number_text(self.modulus))


@dataclass(frozen=True)
class Encrypts(_OfPositions):
    """Whether a position is textbook RSA of a guess, under a modulus that is in view."""

    positions: tuple[Position, ...]
    guess: int
    exponent: int

    def __call__(self, view: Flat) -> int:
        cipher, modulus = (position(view) for position in self.positions)
        return int(modulus > 1 and gmpy2.powmod(self.guess, self.exponent, modulus) == cipher)

    def __str__(self) -> str:
        cipher, modulus = self.positions
        return f"whether {cipher} is {self.guess}^{self.exponent} mod {modulus}"


def _listed(parts: Sequence[str], joint: str) -> str:
    return joint.join([*parts[:5], f"... ({len(parts)} terms)"] if len(parts) > 6 else parts)
