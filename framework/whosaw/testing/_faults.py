"""Things that go wrong on purpose, at a chosen step."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from whosaw.runtime import wire
from whosaw.runtime.errors import BadInput, WhosawError, unknown
from whosaw.runtime.mailbox import Frame


class Crashed(WhosawError):
    """What a party raises when a `Crash` strikes it."""


@dataclass(frozen=True, kw_only=True)
class _AtStep:
    step: str | None = None
    """A step's name or path; its sub-steps count too. "round#2" is its second occurrence."""
    nth: int = 1
    """Which of the matching events to strike, counting from 1."""

    def __post_init__(self) -> None:
        if self.nth < 1:
            raise BadInput("nth counts from 1")

    def covers(self, step_id: str) -> bool:
        if not self.step:
            return self.step is None or not step_id
        wanted, path = self.step.split("/"), step_id.split("/")
        return any(
            all(map(_same_step, wanted, path[start:]))
            for start in range(len(path) - len(wanted) + 1)
        )


def _same_step(wanted: str, label: str) -> bool:
    return wanted in (label, label.partition("#")[0], f"{label}#1")


@dataclass(frozen=True, kw_only=True)
class _OnMessage(_AtStep):
    sender: str | None = None
    receiver: str | None = None
    message: type | str | None = None

    def matches(self, sender: str, receiver: str, frame: Frame) -> bool:
        return (
            self.sender in (None, sender)
            and self.receiver in (None, receiver)
            and getattr(self.message, "__name__", self.message) in (None, frame.kind)
            and self.covers(frame.step)
        )


@dataclass(frozen=True)
class Drop(_OnMessage):
    """Lose one message."""


@dataclass(frozen=True)
class Delay(_OnMessage):
    """Hold one message back, and with it the later ones from its sender in its step."""

    seconds: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.seconds < float("inf"):
            raise BadInput("a delay is a finite number of seconds, from 0 up")


@dataclass(frozen=True)
class Corrupt(_OnMessage):
    """Change one message: by default, one bit of its last byte.

    `change` maps the fields, as plain data by name, to new fields or to the payload's new bytes.
    """

    change: Callable[[dict[str, Any]], Any] | None = None

    def apply(self, payload: bytes) -> bytes:
        if self.change is None:
            return payload[:-1] + bytes([payload[-1] ^ 1])
        changed = self.change(wire.decode(payload))
        return changed if isinstance(changed, bytes) else wire.encode(wire.pack(changed))


@dataclass(frozen=True)
class Crash(_AtStep):
    """Kill a party as it enters a step; or, with no step named, as it sends or receives."""

    party: str


Fault = Drop | Delay | Corrupt | Crash


class Plan:
    """The faults of one run, and how near each is to striking."""

    def __init__(self, faults: Sequence[Fault], parties: Iterable[str]) -> None:
        self._faults, self._seen = list(faults), [0] * len(faults)
        known = list(parties)
        for fault in faults:
            if not isinstance(fault, Fault):
                raise BadInput(f"a fault is a Drop, Delay, Corrupt or Crash, not {fault!r}")
            named = [fault.party] if isinstance(fault, Crash) else [fault.sender, fault.receiver]
            for name in named:
                if name is not None and name not in known:
                    raise BadInput(unknown("party", name, known))

    def on_message(self, sender: str, receiver: str, frame: Frame) -> list[Fault]:
        return self._due(lambda f: not isinstance(f, Crash) and f.matches(sender, receiver, frame))

    def on_step(self, party: str, step_id: str) -> None:
        parent = step_id.rpartition("/")[0]
        self._crash(party, lambda f: bool(f.step) and f.covers(step_id) and not f.covers(parent))

    def on_traffic(self, party: str, step_id: str) -> None:
        self._crash(party, lambda fault: not fault.step and fault.covers(step_id))

    def unfired(self) -> list[Fault]:
        return [f for f, seen in zip(self._faults, self._seen, strict=True) if seen < f.nth]

    def _crash(self, party: str, here: Callable[[Crash], bool]) -> None:
        if self._due(lambda f: isinstance(f, Crash) and f.party == party and here(f)):
            raise Crashed("it was crashed on purpose")

    def _due(self, matches: Callable[[Fault], bool]) -> list[Fault]:
        due = []
        for index, fault in enumerate(self._faults):
            if matches(fault):
                self._seen[index] += 1
                if self._seen[index] == fault.nth:
                    due.append(fault)
        return due
