"""Replays a generated world, and captures what one observer sees of it."""

import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from whosaw.audit.flat import OUTPUT, RESULT, VARIABLES, Flat, Flattener, Source
from whosaw.audit.observers import Observer
from whosaw.runtime import wire
from whosaw.runtime.actor import Seeds
from whosaw.runtime.journal import Journal, TrustedCall
from whosaw.runtime.lines import protocol_frames
from whosaw.runtime.mailbox import Frame
from whosaw.runtime.memory import MemoryNetwork
from whosaw.runtime.plain import plain
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.randomness import Random, derive, expansions
from whosaw.runtime.simulation import Simulation
from whosaw.runtime.standins import StandIns
from whosaw.runtime.world import NETWORK, WIRETAP, World

DrawId = tuple[str, int]
_LARGEST_VARIABLE = 4096  # bytes, as sys.getsizeof counts them
_DEEPEST_VARIABLE = 3


@dataclass(frozen=True)
class Conditions:
    """What stays the same from replay to replay."""

    seed: bytes
    """Fixes the observer's own randomness and everybody's key pairs."""
    pins: Mapping[DrawId, Any] = field(default_factory=dict)
    """Hidden draws that are given a value."""
    own: Mapping[str, Seeds] = field(default_factory=dict)
    """Seeds of the observer's parties, where those of a real run are wanted."""


@dataclass(frozen=True)
class Call:
    """One party's entry into a sub-protocol."""

    party: str
    step: str
    protocol: Protocol
    cast: World
    value: Any


@dataclass
class Replay:
    flat: Flat
    moduli: set[int]
    draws: dict[DrawId, tuple[int, Any]]
    """The bound and the value of each draw that the observer did not make."""
    origins: dict[Source, tuple[int, str]]
    """The round and the source line of each thing in the view."""
    outputs: dict[str, Any]
    calls: list[Call]
    trusted: set[str]


class Replayer:
    def __init__(self, protocol: Protocol, observer: Observer, real: Collection[str] = ()) -> None:
        self.protocol, self.observer, self._real = protocol, observer, real
        self.count = 0

    async def __call__(self, world: World, fixed: Conditions, trial: int) -> Replay:
        """Equal trials give equal hidden randomness, so that twins are compared like with like."""
        self.count += 1
        members, hidden = self.observer.parties, derive(fixed.seed, str(trial))
        draws: dict[DrawId, tuple[int, Any]] = {}

        def tap(identity: DrawId, bound: int, value: Any) -> Any:
            if identity[0].partition("|")[0] in members:
                return value
            pinned = fixed.pins.get(identity)
            if pinned is not None and _same_form(pinned, value):
                value = pinned
            draws[identity] = bound, value
            return value.copy() if hasattr(value, "copy") else value

        seeds = {}
        for name in world.roles:
            label = name.encode()
            draws_seed = (fixed.seed if name in members else hidden) + label
            seeds[name] = fixed.own.get(name) or Seeds(draws_seed, fixed.seed + b"/" + label, b"")
        watch, stand_ins = _Watch(self.observer), StandIns(Random(hidden, tap=tap), real=self._real)
        simulation = Simulation(
            self.protocol,
            world,
            seeds,
            network=MemoryNetwork(world.roles, fixed.seed),
            stand_ins=stand_ins,
            journals={name: _Listener(watch, name) for name in world.roles},
            tap=tap,
        )
        token = expansions.set(tap)
        try:
            outputs = await simulation.outputs()
        finally:
            expansions.reset(token)
        watch.finish(outputs)
        view = watch.view
        return Replay(
            view.flat, view.moduli, draws, watch.origins, outputs, watch.calls, stand_ins.used
        )


def _same_form(pinned: Any, drawn: Any) -> bool:
    if isinstance(drawn, bytes):
        return isinstance(pinned, bytes) and len(pinned) == len(drawn)
    return type(pinned) is type(drawn) and getattr(pinned, "shape", ()) == getattr(
        drawn, "shape", ()
    )


class _Watch:
    """Gathers one observer's view from the journals of all parties."""

    def __init__(self, observer: Observer) -> None:
        self.members = observer.parties
        self.keys: dict[str, Any] = {}
        self.view = Flattener(self.keys)
        self.origins: dict[Source, tuple[int, str]] = {}
        self.calls: list[Call] = []
        self.payloads: list[tuple[Source, bytes]] = []
        self.frames: dict[FrameType, Source] = {}
        self._counts: dict[tuple[str, ...], int] = {}

    def source(
        self, holder: str, origin: str, step: str, kind: str, when: int, line: str
    ) -> Source:
        channel = holder, origin, step, kind
        number = self._counts[channel] = self._counts.get(channel, -1) + 1
        source = Source(*channel, number)
        self.origins[source] = when, line
        return source

    def finish(self, outputs: Mapping[str, Any]) -> None:
        """Payloads are opened last, since a key may be made after its ciphertexts arrive."""
        for source, payload in self.payloads:
            self.view.add_payload(source, payload)
        # What an observer's own code works out, it knows: a decryption by its own means, say.
        for frame, source in self.frames.items():
            for name, value in frame.f_locals.items():
                shared = name in frame.f_code.co_freevars
                if not shared and sys.getsizeof(value) <= _LARGEST_VARIABLE:
                    self.view.add(source, name, value, depth=wire.MAX_DEPTH - _DEEPEST_VARIABLE)
        for name in self.members:
            if outputs.get(name) is not None:
                source = self.source(name, OUTPUT, "", "output", sys.maxsize, "")
                self.view.add(source, "", plain(outputs[name]))


class _Listener(Journal):
    def __init__(self, watch: _Watch, party: str) -> None:
        self._watch, self._party = watch, party
        self._is_member = party in watch.members
        self._outsider = watch.members[0] if watch.members[0] in (NETWORK, WIRETAP) else None
        self._round = 0

    def received(self, peer: str, frame: Frame, line: str) -> None:
        if not (self._is_member or self._outsider):
            return
        watch, self._round = self._watch, frame.round
        kind = "message" if self._outsider == NETWORK else frame.kind
        source = watch.source(self._party, peer, frame.step, kind, frame.round, frame.line)
        watch.view.add(source, " (size)", len(frame.payload) + len(frame.kind))
        if self._outsider != NETWORK:
            watch.payloads.append((source, frame.payload))
        for code_frame in protocol_frames() if self._is_member else ():
            if code_frame not in watch.frames:
                name = f"{code_frame.f_code.co_name}()"
                watch.frames[code_frame] = self._source(VARIABLES, frame.step, name, line)

    def made_key(self, step: str, public_id: str, material: Any) -> None:
        if self._is_member:
            self._watch.keys[public_id] = material

    def noted(self, step: str, label: str, value: Any, line: str) -> None:
        if self._is_member:
            self._watch.view.add(self._source(RESULT, step, label, line), "", value)

    def trusted(self, call: TrustedCall) -> None:
        watch = self._watch
        broken = any(all(name in watch.members for name in group) for group in call.broken_by)
        if self._is_member or self._outsider or broken:
            self._round += 1
            source = self._source(RESULT, call.step, call.name, call.line)
            watch.view.add(source, " (sizes)", call.sizes)
            if self._is_member:
                watch.view.add(source, "result", call.output)
            elif broken:
                watch.view.add(source, "input", call.given)

    def called(self, step: str, protocol: Protocol, cast: World, value: Any) -> None:
        self._watch.calls.append(Call(self._party, step, protocol, cast, value))

    def _source(self, origin: str, step: str, kind: str, line: str) -> Source:
        return self._watch.source(self._party, origin, step, kind, self._round, line)
