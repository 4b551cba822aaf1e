"""A recorded run, and the part of it that one observer has."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from whosaw.audit.flat import wire_type
from whosaw.audit.observers import Observer
from whosaw.runtime import wire
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.randomness import Random
from whosaw.runtime.steps import step_name
from whosaw.runtime.transcript.reader import Transcript
from whosaw.runtime.transcript.records import Received
from whosaw.runtime.transcript.replay import recorded_world
from whosaw.runtime.wiretypes import TAG, Modular
from whosaw.runtime.world import World


@dataclass(frozen=True)
class Seen:
    """A message that the observer received."""

    sender: str
    receiver: str
    step: str
    type: str
    payload: bytes = field(repr=False)
    _keys: Mapping[str, Any] = field(repr=False)

    @cached_property
    def fields(self) -> dict[str, Any]:
        """Its fields by name. A ciphertext is a map, with "values" if the observer can open it."""
        opened: dict[str, Any] = _opened(wire.decode(self.payload), self._keys)
        return opened


def _opened(tree: Any, keys: Mapping[str, Any]) -> Any:
    if isinstance(tree, Modular):
        return tree.values
    if isinstance(tree, dict):
        if TAG in tree and (kind := wire_type(tree)):
            seen = kind.view(tree, keys)
            return _opened(
                {k: v for k, v in seen.items() if k != TAG} if isinstance(seen, dict) else seen,
                keys,
            )
        return {name: _opened(item, keys) for name, item in tree.items()}
    return [_opened(item, keys) for item in tree] if isinstance(tree, list) else tree


@dataclass(frozen=True, repr=False)
class View:
    """What an attack works from. It holds nothing of any party outside the observer."""

    parties: tuple[str, ...]
    world: World
    """The roles and the parameters, with the observer's own inputs and coins."""
    outputs: Mapping[str, Any]
    """The observer's own, as plain data."""
    keys: Mapping[str, Any]
    _transcripts: Sequence[Transcript]
    _notes: Sequence[tuple[str, str, Any]]

    @property
    def params(self) -> Any:
        return self.world.params

    @property
    def inputs(self) -> Mapping[str, Any]:
        return self.world.inputs

    def coins(self, party: str, name: str) -> Random:
        """One of the observer's own streams, from its start."""
        return Random(self.world.coin_seeds[party]).fork(name)

    def messages(self, *, step: str | None = None, type: str | None = None) -> Iterator[Seen]:
        """Received messages, of one type or within one step's path. Each is opened when read."""
        for transcript in self._transcripts:
            for event in transcript.events():
                if not isinstance(event, Received) or event.payload is None:
                    continue
                inside = step is None or f"{step_name(event.step)}/".startswith(f"{step}/")
                if inside and type in (None, event.type):
                    yield Seen(
                        event.peer,
                        transcript.party,
                        event.step,
                        event.type,
                        event.payload,
                        self.keys,
                    )

    def notes(self, label: str) -> list[Any]:
        """What the observer worked out and kept with `me.note(label, value, keep=True)`."""
        return [value for _, noted, value in self._notes if noted == label]

    def without_messages(self) -> "View":
        return replace(self, _transcripts=(), _notes=())


class Recording:
    """The transcripts at hand, with whatever secrets lie beside them."""

    def __init__(self, transcripts: Sequence[Transcript], protocol: Protocol) -> None:
        self.transcripts = {transcript.party: transcript for transcript in transcripts}
        self.header = transcripts[0].header
        self.secrets = {t.party: secret for t in transcripts if (secret := t.secret())}
        self.world = recorded_world(protocol, transcripts[0], self.secrets)
        self.size = sum(transcript.file.stat().st_size for transcript in transcripts)

    def of(self, observer: Observer) -> list[Transcript]:
        return [
            t
            for name, t in self.transcripts.items()
            if observer.is_outsider or name in observer.parties
        ]

    def view(self, observer: Observer) -> View | None:
        """None where the files that the observer would have are not all here."""
        own = [] if observer.is_outsider else observer.parties
        if self.header.digests_only or not set(own) <= self.secrets.keys():
            return None
        world = replace(
            self.world,
            inputs={name: self.world.inputs[name] for name in own if name in self.world.inputs},
            coin_seeds={name: self.world.coin_seeds[name] for name in own},
        )
        files = {name: self.transcripts[name].file.with_name(f"{name}.output.json") for name in own}
        outputs = {
            name: json.loads(file.read_bytes()) for name, file in files.items() if file.exists()
        }
        keys = {key: material for name in own for key, material in self.secrets[name].keys.items()}
        notes = [note for name in own for note in self.secrets[name].notes]
        return View(observer.parties, world, outputs, keys, self.of(observer), notes)
