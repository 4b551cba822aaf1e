"""Runs one party again, alone, against its own transcript."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from trio.lowlevel import checkpoint

from whosaw.runtime.actor import Actor, Progress, Seeds, no_progress
from whosaw.runtime.engine import play
from whosaw.runtime.errors import BadInput, RunFailed, VerificationFailed
from whosaw.runtime.loading import fingerprint
from whosaw.runtime.loops import blocking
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
from whosaw.runtime.workers import cores, spread
from whosaw.runtime.world import World

NOT_REPEATABLE = "does the protocol use a clock, or randomness other than me.random?"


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
        self._recorded: dict[tuple[str, str, int], Sent] = {}
        """What was sent and has yet to be made again, by peer, step and sequence number."""
        self._sent = Channels()

    async def send(self, peer: str, frame: Frame) -> None:
        self.recorded_as(peer, frame)

    def recorded_as(self, peer: str, frame: Frame) -> Sent:
        """The record of a message that was made again, if it came out the same."""
        size = len(frame.payload)
        seq, digest = self._sent.extend(peer, frame.step, frame.kind, size, (frame.payload,))
        key = peer, frame.step, seq
        while key not in self._recorded and self.advance():
            pass
        event = self._recorded.pop(key, None)
        if event and event.digest == digest:
            return event
        what = f"{frame.kind} to {peer} {in_step(frame.step)}"
        if not event:
            raise self._missing(what)
        raise VerificationFailed(
            f"message {event.seq}, {what}, is not the one recorded; {NOT_REPEATABLE}"
        )

    async def wait(self, wait: Wait) -> None:
        if not (event := self.advance()):
            await self.exhausted(wait)
        elif not (isinstance(event, Received) and wait.step in (None, event.step)):
            await checkpoint()  # it is another task's, and must not pile up while this one reads on

    async def exhausted(self, wait: Wait) -> None:
        """Deal with a wait that outlasts the transcript."""
        raise self._missing(f"{wait.kind} from {' or '.join(wait.peers)}")

    def advance(self) -> Event | None:
        """Read one more event, if there is one."""
        event = next(self._events, None)
        if isinstance(event, Received):
            frame = Frame(event.step, event.type, event.payload or b"", event.round)
            self.mailbox.deliver(event.peer, frame)
        elif isinstance(event, Sent):
            self._recorded[event.peer, event.step, event.seq] = event
        elif isinstance(event, End):
            self.end = event
        return event

    def skip_to_end(self) -> None:
        while self.advance():
            pass

    def finish(self, output: Any) -> None:
        """Check that the transcript holds nothing more, and that it ends in this output."""
        self.skip_to_end()
        assert self.end is not None
        if self.mailbox.unread() or self._recorded:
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
        if not isinstance(damage := error.__cause__, Damaged):
            raise VerificationFailed(f"replaying {file}: {error}") from error
    else:
        playback.finish(output)
        return Replayed(party, output, actor.messages_sent)
    # The file's fault, and none of the protocol's. Raised above, it would be its own context.
    raise damage


def replay_apart(
    protocol: Protocol, transcripts: Sequence[Transcript], progress: Progress
) -> list[Replayed]:
    """Replay the parties on all cores. Outputs come as plain data, since they cross processes."""

    def alone(index: int) -> Replayed:
        transcript = Transcript(transcripts[index].file)  # its channels end with this call
        replayed = blocking(lambda: replay_party(protocol, transcript, progress=progress))
        return replace(replayed, output=plain(replayed.output))

    done = {}
    with progress("", "parties", len(transcripts)) as advance:
        for index, replayed in spread(alone, range(len(transcripts)), cores()):
            done[index] = replayed
            advance(1)
    return [done[index] for index in sorted(done)]
