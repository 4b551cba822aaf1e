"""A party's transcript across restarts, and the table of what it exposed and was shown."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from whosaw.network.streams import Tip
from whosaw.runtime import wire
from whosaw.runtime.errors import BadInput
from whosaw.runtime.inventory import Exposed, tally
from whosaw.runtime.mailbox import Frame
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.randomness import derive
from whosaw.runtime.steps import step_name
from whosaw.runtime.transcript.chain import Damaged
from whosaw.runtime.transcript.channels import Channels
from whosaw.runtime.transcript.reader import Transcript
from whosaw.runtime.transcript.records import End, Event, Header, Key, Received, Sent
from whosaw.runtime.transcript.writer import Recorder
from whosaw.runtime.world import World
from whosaw.scenario.scenario import Scenario

Channel = tuple[str, str]
"""A peer and a step."""


class Past:
    """What earlier starts of a party recorded. A first start has an empty one."""

    def __init__(self, seed: bytes, transcript: Transcript | None = None) -> None:
        self._seed, self.transcript = seed, transcript
        self._tips: dict[str, Tip] = {}
        self.records = 0
        """How many events are intact. The end record of a stop is not counted."""
        self.sent: Counter[Channel] = Counter()
        self.read: dict[Channel, tuple[int, bytes]] = {}
        """How many messages were read, and the last one's digest."""
        self.heard: dict[str, Tip] = defaultdict(lambda: Tip(0, bytes(32)))
        """Their lengths are the least that each peer has sent."""
        self.keys: set[str] = set()
        with suppress(Damaged):  # whether more was lost than a torn record, the peers will say
            for event in transcript.events(payloads=False) if transcript else ():
                self._note(event)

    def _note(self, event: Event) -> None:
        self.records += not isinstance(event, End)
        if isinstance(event, Sent):
            self.sent[event.peer, event.step] += 1
            self.tip(event.peer).extend(event)
        elif isinstance(event, Received):
            self.read[event.peer, event.step] = event.seq + 1, event.digest
            self.heard[event.peer].extend(event)
        elif isinstance(event, Key):
            self.keys.add(event.id)

    def tip(self, peer: str) -> Tip:
        """The end of the stream to a peer, which goes on growing after the replay."""
        if peer not in self._tips:
            self._tips[peer] = self.start(peer)
        return self._tips[peer]

    def start(self, peer: str) -> Tip:
        return Tip(0, derive(self._seed, f"stream to {peer}"))

    def events(self) -> Iterator[Event]:
        return islice(self.transcript.events() if self.transcript else (), self.records)


class Logbook(Recorder):
    """Records what is new, and passes over what a replay does again."""

    def __init__(
        self, folder: Path, header: Header, seed: bytes, held: Any, past: Past, *, strict: bool
    ) -> None:
        super().__init__(folder, header, seed, held, resumed=past.transcript)
        self._earlier_keys = past.keys
        self._past, self._policy, self._strict = past, header.scenario.policy, strict
        self._resent = past.sent.copy()
        self.taken: Counter[Channel] = Counter()
        self._keys: set[str] = set()
        self._values: Counter[tuple[str, str, str, str, str, str | None]] = Counter()

    @property
    def channels(self) -> tuple[Channels, Channels]:
        """Sent and received."""
        return self._sent, self._received

    def sent(self, peer: str, frame: Frame) -> None:
        """Leaves no `latest` record for a message that was sent before."""
        self._count("sent", peer, frame)
        if self._resent[peer, frame.step]:
            self._resent[peer, frame.step] -= 1
            self.latest = None
        else:
            super().sent(peer, frame)

    def received(self, peer: str, frame: Frame, line: str) -> None:
        self._count("received", peer, frame)
        channel = peer, frame.step
        if self.taken[channel] >= self._past.read.get(channel, (0,))[0]:
            super().received(peer, frame, line)
        self.taken[channel] += 1

    def made_key(self, step: str, public_id: str, material: Any) -> None:
        self._keys.add(public_id)
        super().made_key(step, public_id, material)

    def called(self, step: str, protocol: Protocol, cast: World, value: Any) -> None:
        """What a sub-protocol discloses is known only once it is called."""
        if self._strict:
            refuse_unaccepted(Scenario(protocol=protocol, world=cast, policy=self._policy))

    def exposure(self) -> dict[str, list[Exposed]]:
        rows: dict[str, dict[tuple[str, ...], Exposed]] = {"sent": {}, "received": {}}
        for (way, step, peer, message, field, key), count in self._values.items():
            blank = Exposed(step, peer, message, field, clear=0, own_key=0, other_key=0)
            row = rows[way].setdefault((step, peer, message, field), blank)
            column = "clear" if key is None else "own_key" if key in self._keys else "other_key"
            setattr(row, column, getattr(row, column) + count)
        return {way: list(table.values()) for way, table in rows.items()}

    def _count(self, way: str, peer: str, frame: Frame) -> None:
        step = step_name(frame.step)
        # A payload that cannot be counted is about to be refused, with a better message.
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            for field, key, count in tally(wire.view(frame.payload)):
                self._values[way, step, peer, frame.kind, field, key] += count


def refuse_unaccepted(scenario: Scenario) -> None:
    if names := list(dict.fromkeys(disclosure.name for disclosure in scenario.unaccepted())):
        raise BadInput(
            f"{scenario.protocol.name} discloses {' and '.join(map(repr, names))}, which the "
            f"scenario does not accept. If all parties agree, put accept = {names} under [privacy]",
            key=("privacy", "accept"),
        )
