"""How ciphertexts, shares and the like travel in messages without the runtime knowing them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

if TYPE_CHECKING:
    from whosaw.runtime.party import Party

TAG = "$"
"""The entry of a map on the wire that names its `WireType`."""


@dataclass(frozen=True)
class Contents:
    """What can be said of a received value without opening it."""

    count: int
    """How many values it carries."""
    key: str | None = None
    """The public id of the key that opens them, or None if they are in clear."""
    ciphertexts: Sequence[bytes | memoryview] = ()
    """Its ciphertexts, none of which should ever appear twice."""
    faults: Sequence[str] = ()
    """What is plainly wrong with it, such as "a 512-bit key"."""


@dataclass(frozen=True)
class Modular:
    """Integers in a view whose masks cancel under this modulus."""

    values: Any
    modulus: int


class WireType(ABC):
    """A type of message field. `class Sealed(WireType, name="sealed")` registers one."""

    wire_name: ClassVar[str]
    registered: ClassVar[dict[str, type["WireType"]]] = {}

    def __init_subclass__(cls, *, name: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if name is not None:
            cls.wire_name = name
            WireType.registered[name] = cls

    async def for_sending(self, me: "Party", peer: str) -> Self:
        """The form that is safe to hand to `peer`. Every send awaits this first."""
        return self

    @abstractmethod
    def to_wire(self) -> dict[str, Any]:
        """Plain data: numbers, text, bytes, arrays, and lists and maps of those."""

    @classmethod
    @abstractmethod
    def from_wire(cls, fields: dict[str, Any], me: "Party") -> Self:
        """Check what arrived and rebuild it. A ValueError refuses it, and the sender is named."""

    @classmethod
    @abstractmethod
    def contents(cls, fields: dict[str, Any]) -> Contents:
        """Summarise it for the exposure table, cheaply."""

    @classmethod
    def view(cls, fields: dict[str, Any], keys: Mapping[str, Any]) -> Any:
        """All that an observer sees of it, given the material of its keys by public id.

        The result is plain data and `Modular`s. By convention the values that it carries, where
        the observer can read them, are under "values".
        """
        return fields
