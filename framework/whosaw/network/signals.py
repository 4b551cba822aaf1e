"""What couriers say to one another and to their parties, and the bytes that it travels as."""

from typing import Annotated, Any, Generic, Literal, TypeVar

import msgspec

VERSION = 1
MAX_SIGNAL = 4 << 20
PREFIX = 4
"""Bytes that give a signal's length."""

S = TypeVar("S")
Offset = Annotated[int, msgspec.Meta(ge=0, le=1 << 62)]
Digest = Annotated[bytes, msgspec.Meta(min_length=32, max_length=32)]
Name = Annotated[str, msgspec.Meta(max_length=100)]
Text = Annotated[str, msgspec.Meta(max_length=200)]
Outcome = Literal["done", "refused", "behind", "deadlock", "stopped"]
RunId = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}\Z")]


class Malformed(ValueError):
    """Bytes that no party would send. The text quotes none of them."""


class Signal(msgspec.Struct, array_like=True, forbid_unknown_fields=True, tag=True):
    """Every field has a flat type, so nesting is refused at its first byte."""


class Member(Signal):
    certificate: bytes
    """In DER."""
    address: tuple[str, int] | None = None
    offline: bool = False


class Ending(Signal):
    """The end of one party's stream to another."""

    length: Offset
    head: Digest
    """Keyed, so that it means something to those two alone."""


# Between couriers


class Hello(Signal):
    version: int
    name: Name
    terms: dict[Text, Text]
    patience: Annotated[float, msgspec.Meta(ge=1)]


class Position(Signal):
    """Where the speaker stands in both streams of a link."""

    run: RunId
    have: Offset
    """The listener's stream is to go on from here."""
    known: Offset
    """The least that the listener must have sent, going by the speaker's files."""
    issued: Offset
    """The most that the speaker can have sent."""
    acknowledged: Offset
    """How much of the speaker's stream the listener once said that it had stored."""


class Data(Signal):
    offset: Offset
    chunk: bytes


class Idle(Signal):
    """A party has nothing to do until a message comes."""

    finished: bool
    balance: Digest
    """The balances of all parties cancel exactly when no message is on its way."""


class Status(Signal):
    """Sent whenever it changes, and as a heartbeat."""

    stored: Offset
    ending: Ending | None
    farewell: Literal[0, 1, 2]
    """1: the listener's ending is stored. 2: and it is known to have stored the speaker's."""
    idle: Idle | None


class Stop(Signal):
    """All that a peer is told of a failure: there is no field for an exception's text."""

    reason: Literal["failed", "silent", "blocked", "differs", "malformed", "deadlock"]
    party: Name


# From a party to its courier, which also takes Idle and Stop


class Brief(Signal):
    name: str
    members: dict[str, Member]
    terms: dict[str, str]
    patience: float
    post: str
    key: str
    transcript: str | None
    """What must be on disk before anything leaves."""
    listener: int | None
    """The descriptor of a listening socket."""
    issued: dict[str, int]
    known: dict[str, int]
    rehearsal: bool = False
    """Whether all parties are on this machine, so that a late one is only short of a core."""


class Posted(Signal):
    peer: str
    length: int


class Close(Signal):
    endings: dict[str, Ending]


class Leave(Signal):
    """End once the peers have stored all that was posted."""


class Finish(Signal):
    """End once the peers know that this party has finished."""


# From a courier to its party


class Agreed(Signal):
    """Every peer that must be there runs the same job, and knows nothing that the log lacks."""

    run: str


class Arrived(Signal):
    peer: str
    length: int
    ending: Ending | None


class Note(Signal):
    text: str


class Ended(Signal):
    outcome: Outcome
    text: str = ""
    party: str | None = None


FromPeer = Hello | Position | Data | Status | Stop
FromParty = Brief | Posted | Close | Idle | Leave | Finish | Stop
FromCourier = Agreed | Arrived | Note | Ended

_encode = msgspec.msgpack.Encoder().encode


def framed(signal: Signal) -> bytes:
    body = _encode(signal)
    return len(body).to_bytes(PREFIX) + body


class Parser(Generic[S]):
    """Cuts signals out of a stream. A length over the limit is refused before its body is read."""

    def __init__(self, kinds: Any) -> None:
        self._decode = msgspec.msgpack.Decoder(kinds).decode
        self.buffer = bytearray()

    def take(self) -> S | None:
        """The next signal, if the buffer holds all of it."""
        if len(self.buffer) < PREFIX:
            return None
        if (size := int.from_bytes(self.buffer[:PREFIX])) > MAX_SIGNAL:
            raise Malformed(f"a frame of {size:,} bytes, where the limit is {MAX_SIGNAL:,}")
        if len(self.buffer) < PREFIX + size:
            return None
        try:
            signal: S = self._decode(memoryview(self.buffer)[PREFIX : PREFIX + size])
        except (ValueError, RecursionError):
            raise Malformed("a malformed frame") from None
        del self.buffer[: PREFIX + size]
        return signal
