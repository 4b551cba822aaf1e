"""The state of one party during one run, and the path of a message through it."""

from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, get_args

from trio.lowlevel import checkpoint, current_task

from whosaw.runtime import wire
from whosaw.runtime.codecs import Pending, codec_of
from whosaw.runtime.errors import PeerError, ProtocolError, unknown
from whosaw.runtime.journal import Journal
from whosaw.runtime.mailbox import BURST, FRAME_COST, Frame, Wait
from whosaw.runtime.messages import Message
from whosaw.runtime.randomness import Random, Tap, derive
from whosaw.runtime.standins import StandIns
from whosaw.runtime.steps import STEP_OF_ERROR, Step, current_step, in_step
from whosaw.runtime.transport import Transport
from whosaw.runtime.wiretypes import TAG

if TYPE_CHECKING:
    from whosaw.runtime.party import Party

MAX_MESSAGE = 2**31 - 1

Advance = Callable[[int], None]
Progress = Callable[[str, str, int], AbstractContextManager[Advance]]
"""Opens a progress display, given the party, a label and the total."""


def no_progress(party: str, label: str, total: int) -> AbstractContextManager[Advance]:
    return nullcontext(lambda _: None)


@dataclass(frozen=True)
class Seeds:
    """A party's randomness in three parts, which an audit holds fixed or varies separately."""

    draws: bytes
    keys: bytes
    coins: bytes

    @classmethod
    def of(cls, seed: bytes) -> "Seeds":
        return cls(derive(seed, "draws"), derive(seed, "keys"), derive(seed, "coins"))


@dataclass(slots=True, kw_only=True)
class Actor:
    name: str
    seeds: Seeds
    transport: Transport
    journal: Journal = field(default_factory=Journal)
    progress: Progress = no_progress
    stand_ins: StandIns | None = None
    tap: Tap | None = None
    threads: bool = True
    """Whether heavy work leaves the event loop."""
    link_rounds: dict[str, int] | None = None
    """If given, rounds are counted here for each peer apart. A count over all parties would tell
    its receiver how long the exchanges among the others were."""

    state: dict[Any, Any] = field(default_factory=dict, init=False)
    coins: dict[str, tuple[Random, Step]] = field(default_factory=dict, init=False)
    """Each stream of coins, with a step of its own that keeps concurrent tasks off it."""
    servers: Collection[str] = field(default=(), init=False)
    """The roles that serve requests."""
    unawaited: dict[str, str] = field(default_factory=dict, init=False)
    """By line, each method of `me` that was called there and has not begun to run."""
    messages_sent: int = field(default=0, init=False)
    bytes_sent: int = field(default=0, init=False)
    rounds: int = field(default=0, init=False)
    _burst: int = field(default=0, init=False)

    def stream(self, step: Step) -> Random:
        if step.random is None:
            step.random = step.scoped(self.stream_at(step.id))
        return step.random

    def stream_at(self, step_id: str) -> Random:
        path = f"{self.name}|{step_id}"
        return Random(derive(self.seeds.draws, step_id), tap=self.tap, path=path)

    async def send(self, me: "Party", peer: str, message: Message, line: str) -> None:
        step = self._begin(me, "send to", peer, line)
        kind = type(message)
        pending: Pending = []
        try:
            packed = codec_of(kind).pack(message, pending)
        except ValueError as error:
            raise ProtocolError(f"cannot send {error}") from None
        except RecursionError:
            raise ProtocolError(f"cannot send {kind.__name__}: {wire.TOO_DEEP}") from None
        if pending:
            await _fill(pending, me, peer)
        size = len(payload := wire.encode(packed))
        if size > wire.MAX_DEPTH:
            _refuse_past_limits(kind.__name__, size, packed)
        del packed  # a whole copy of the message, which would last while the receiver runs
        before = step.round if self.link_rounds is None else self.link_rounds.get(peer, 0)
        frame = Frame(step.id, kind.__name__, payload, before + 1, line)
        self.messages_sent += 1
        self.bytes_sent += size
        self.journal.sent(peer, frame)
        await self.transport.send(peer, frame)
        self._burst += size + FRAME_COST
        if self._burst > BURST:
            self._burst = 0
            await checkpoint()

    async def receive(self, me: "Party", peer: str, kind: Any, line: str) -> Any:
        step, transport = self._begin(me, "receive from", peer, line), self.transport
        if not (mailbox := transport.mailbox).has(step.id, peer):
            task, wait = current_task(), Wait((peer,), step.id, kind_name(kind), line)
            mailbox.waits[task] = wait
            try:
                await transport.wait(wait)
                while not mailbox.has(step.id, peer):
                    await transport.wait(wait)
            finally:
                del mailbox.waits[task]
        return self.open(me, peer, self.take(step.id, peer, line), kind, step)

    async def receive_any(
        self, me: "Party", peers: Iterable[str], kind: Any, line: str
    ) -> tuple[str, Any]:
        if isinstance(peers, str) or not (senders := tuple(peers)):
            self.unawaited.pop(line, None)
            raise ProtocolError("receive_any needs a list of one or more peers")
        for peer in senders:
            step = self._begin(me, "receive from", peer, line)
        if len(senders) == 1:  # no choice, so none of a network's chance is spent on it
            return peer, await self.receive(me, peer, kind, line)
        _, sender = await self.choose(Wait(senders, step.id, kind_name(kind), line))
        return sender, self.open(me, sender, self.take(step.id, sender, line), kind, step)

    def _begin(self, me: "Party", use: str, peer: str, line: str) -> Step:
        self.unawaited.pop(line, None)
        if not isinstance(peer, str) or peer not in me.roles:
            raise ProtocolError(unknown("party", str(peer), me.roles))
        step = current_step.get()
        step.claim((use, peer))
        return step

    async def choose(self, wait: Wait) -> tuple[str, str]:
        """The step and the sender of a frame that ends the wait, once it is in the mailbox."""
        waits, task = self.transport.mailbox.waits, current_task()
        waits[task] = wait
        try:
            return await self.transport.choose(wait)
        finally:
            del waits[task]

    def take(self, step_id: str, sender: str, line: str) -> Frame:
        frame = self.transport.mailbox.take(step_id, sender)
        self.journal.received(sender, frame, line)
        if frame.round > self.rounds:
            self.rounds = frame.round
        if self.link_rounds is not None:
            self.link_rounds[sender] = max(self.link_rounds.get(sender, 0), frame.round)
        return frame

    def open(self, me: "Party", sender: str, frame: Frame, kind: Any, step: Step) -> Any:
        """Check a frame against the type, or union of types, that the party asked for."""
        if frame.round > step.round:
            step.round = frame.round
        if getattr(kind, "__name__", None) != frame.kind:
            match = [option for option in get_args(kind) if option.__name__ == frame.kind]
            if not match:
                raise PeerError(f"expected {kind_name(kind)}, but got {describe(sender, frame)}")
            kind = match[0]
        try:
            return codec_of(kind).unpack(wire.decode(frame.payload), me)
        except ValueError as error:
            raise PeerError(f"refused {describe(sender, frame)}: {error}") from None

    def refuse_unread(self, step_id: str | None) -> None:
        for sender, frame in self.transport.mailbox.unread(step_id):
            raise unread_error(sender, frame)


async def _fill(pending: Pending, me: "Party", peer: str) -> None:
    for value, place in pending:
        ready = await value.for_sending(me, peer)
        place[TAG] = ready.wire_name
        place.update(wire.pack(ready.to_wire()))
    pending.clear()


def _refuse_past_limits(kind: str, size: int, packed: Any) -> None:
    if size > MAX_MESSAGE:
        raise ProtocolError(f"{kind} is over the limit of 2 GiB; send it in parts")
    if wire.too_deep(packed):
        raise ProtocolError(f"cannot send {kind}: {wire.TOO_DEEP}")


def unread_error(sender: str, frame: Frame) -> ProtocolError:
    error = ProtocolError(f"left {describe(sender, frame)} unread")
    setattr(error, STEP_OF_ERROR, frame.step)
    return error


def describe(sender: str, frame: Frame) -> str:
    place = f" at {frame.line}" if frame.line else ""
    return f"{frame.kind} from {sender} (sent {in_step(frame.step)}{place})"


def kind_name(kind: Any) -> str:
    return kind.__name__ if isinstance(kind, type) else " or ".join(map(kind_name, get_args(kind)))
