"""Runs one party again, alone, against its own transcript."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from whosaw.runtime.actor import Actor, Progress, Seeds, no_progress
from whosaw.runtime.engine import play
from whosaw.runtime.errors import BadInput, RunFailed, VerificationFailed
from whosaw.runtime.loading import fingerprint
from whosaw.runtime.mailbox import Frame, Wait
from whosaw.runtime.params import parse_params
from whosaw.runtime.plain import plain
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.steps import in_step
from whosaw.runtime.transcript.chain import Damaged
from whosaw.runtime.transcript.channels import Channels
from whosaw.runtime.transcript.reader import Transcript
from whosaw.runtime.transcript.records import End, Event, Received, Sent
from whosaw.runtime.transcript.secret import Secret
from whosaw.runtime.transcript.verify import describe_end
from whosaw.runtime.transcript.writer import output_digest
from whosaw.runtime.transport import Transport
from whosaw.runtime.world import World


@dataclass(frozen=True)
class Replayed:
    party: str
    output: Any
    messages: int
    """How many sent messages were made again, each the same to the bit."""


class Playback(Transport):
    """Feeds a party what it once received, and holds it to what it once sent.

    Frames are delivered in the order in which they were read, so the earliest of those that a
    `receive_any` could take is the one that it did take.
    """

    def __init__(self, party: str, events: Iterator[Event]) -> None:
        super().__init__()
        self.end: End | None = None
        self._party, self._events = party, events
        self._recorded: dict[tuple[str, str], deque[Sent]] = defaultdict(deque)
        self._sent = Channels()

    async def send(self, peer: str, frame: Frame) -> None:
        what = f"{frame.kind} to {peer} {in_step(frame.step)}"
        while not self._recorded[peer, frame.step]:
            if not self.advance():
                raise self._missing(what)
        event = self._recorded[peer, frame.step].popleft()
        digest = self._sent.digest(peer, frame.step, frame.kind, (frame.payload,))
        self._sent.extend(peer, frame.step, event.size, digest)
        if digest != event.digest:
            raise VerificationFailed(
                f"message {event.seq}, {what}, is not the one recorded; "
                "does the protocol use a clock, or randomness other than me.random?"
            )

    async def wait(self, wait: Wait) -> None:
        if not self.advance():
            raise self._missing(f"{wait.kind} from {' or '.join(wait.peers)}")

    def advance(self) -> bool:
        """Read one more event, if there is one."""
        event = next(self._events, None)
        if isinstance(event, Received):
            self.mailbox.deliver(event.peer, Frame(event.step, event.type, event.payload or b"", event.round))
        elif isinstance(event, Sent):
            self._recorded[event.peer, event.step].append(event)
        elif isinstance(event, End):
            self.end = event
        return event is not None

    def finish(self, output: Any) -> None:
        """Check that the transcript holds nothing more, and that it ends in this output."""
        while self.advance():
            pass
        assert self.end is not None
        if self.mailbox.unread() or any(self._recorded.values()):
            raise VerificationFailed(f"the replay of {self._party} ends before its transcript does")
        if self.end.outcome != "finished":
            raise VerificationFailed(f"the replay ends, but {describe_end(self._party, self.end)}")
        if self.end.output_digest != output_digest(plain(output)):
            raise VerificationFailed(f"the replay of {self._party} gives another output")

    def _missing(self, what: str) -> VerificationFailed:
        ending = describe_end(self._party, self.end) if self.end else "the transcript is damaged"
        return VerificationFailed(f"no {what} is recorded; {ending}")


def recorded_world(protocol: Protocol, transcript: Transcript, secrets: dict[str, Secret]) -> World:
    """The run's world, with the inputs and coins of the parties whose secrets are given."""
    setting = transcript.header.scenario
    protocol.check_roles(setting.roles)
    params = parse_params(protocol.params_type, setting.params)
    return World(
        roles=setting.roles,
        params=params,
        inputs={
            name: protocol.check_input(name, setting.roles[name], secret.input, params)
            for name, secret in secrets.items()
            if secret.input is not None
        },
        coin_seeds={name: Seeds.of(secret.seed).coins for name, secret in secrets.items()},
    )


async def replay_party(
    protocol: Protocol, transcript: Transcript, *, progress: Progress = no_progress
) -> Replayed:
    file, party = transcript.file, transcript.party
    if transcript.header.digests_only:
        raise BadInput("it holds digests only, so it cannot be replayed", file=file)
    if (secret := transcript.secret()) is None:
        raise BadInput(f"replay needs {file.with_suffix('.secret').name} beside it", file=file)
    if fingerprint(protocol) != transcript.header.fingerprint:
        raise VerificationFailed(
            f"{file}: the fingerprint differs: the protocol's code or whosaw's version has changed"
        )
    playback = Playback(party, transcript.events())
    actor = Actor(name=party, seeds=Seeds.of(secret.seed), transport=playback, progress=progress)
    try:
        output = await play(protocol, recorded_world(protocol, transcript, {party: secret}), actor)
    except RunFailed as error:
        if isinstance(error.__cause__, Damaged):  # the file's fault, and none of the protocol's
            raise error.__cause__ from None
        raise VerificationFailed(f"replaying {file}: {error}") from error
    playback.finish(output)
    return Replayed(party, output, actor.messages_sent)
