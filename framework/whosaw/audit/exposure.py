"""One pass over each transcript: what arrived in which field, and the faults that show in it."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b

import msgspec

from whosaw.audit.flat import load_wire_types
from whosaw.audit.observers import Observer
from whosaw.audit.results import Exposure, Traffic
from whosaw.audit.verbatim import Needles
from whosaw.runtime import wire
from whosaw.runtime.errors import BadInput
from whosaw.runtime.inventory import Exposed, inventory
from whosaw.runtime.steps import step_name
from whosaw.runtime.transcript.reader import Transcript
from whosaw.runtime.transcript.records import Key, Received, Sent
from whosaw.runtime.wiretypes import TAG, Contents
from whosaw.runtime.world import NETWORK

Spot = tuple[str, str, str, str]
"""A step's name, a sender, a message's type and a field."""

_MOST_REMEMBERED = 2_000_000  # ciphertexts


@dataclass
class Scan:
    party: str
    counts: Counter[tuple[Spot, str | None]] = field(default_factory=Counter)
    """Values received, by spot and by the key that they are under."""
    keys: set[str] = field(default_factory=set)
    faults: dict[tuple[Spot, str], None] = field(default_factory=dict)
    verbatim: dict[tuple[Spot, str], set[int]] = field(default_factory=dict)
    """The private values of each party that arrived as they are."""
    lines: dict[tuple[str, str, str], str] = field(default_factory=dict)
    """Where this party sent from, by step's name, receiver and message type."""
    traffic: dict[tuple[str, str, str, str], Traffic] = field(default_factory=dict)
    """What it sent and received, by step's name, sender, receiver and message type."""

    def tally(self, step: str, sender: str, receiver: str, event: Sent | Received) -> None:
        if isinstance(event, Sent) and receiver == sender:  # it is counted on arrival
            return
        key = step, sender, receiver, event.type
        if (row := self.traffic.get(key)) is None:
            row = self.traffic[key] = Traffic(
                step=step,
                sender=sender,
                receiver=receiver,
                message=event.type,
                first_round=event.round,
                last_round=event.round,
            )
        row.count += 1
        row.bytes += event.size
        row.first_round = min(row.first_round, event.round)
        row.last_round = max(row.last_round, event.round)


def scan(transcript: Transcript, needles: Needles) -> Scan:
    result, repeats = Scan(transcript.party), _Repeats()
    for event in transcript.events():
        if isinstance(event, Key):
            result.keys.add(event.id)
        elif isinstance(event, Sent):
            step = step_name(event.step)
            result.lines.setdefault((step, event.peer, event.type), event.line)
            result.tally(step, transcript.party, event.peer, event)
        elif isinstance(event, Received):
            where = step_name(event.step), event.peer, event.type
            result.tally(where[0], event.peer, transcript.party, event)
            for name, key, count in event.fields or ():
                result.counts[(*where, name), key] += count
            if event.payload is None:
                continue
            if wire.encode(TAG) in event.payload:
                load_wire_types()
            tree = wire.view(event.payload)
            for name, contents in inventory(tree):
                result.counts[(*where, name), contents.key] += contents.count
                faults = [*contents.faults, *["a repeated ciphertext"] * repeats.found_in(contents)]
                result.faults.update({((*where, name), fault): None for fault in faults})
            for name, owner, values in needles.found_in(tree, transcript.party):
                result.verbatim.setdefault(((*where, name), owner), set()).update(values)
    return result


def traffic(scans: Collection[Scan]) -> list[Traffic]:
    """Each message once: as its receiver recorded it or, failing that, as its sender did."""
    here = {s.party for s in scans}
    rows = [
        row
        for s in scans
        for row in s.traffic.values()
        if row.receiver == s.party or row.receiver not in here
    ]
    return sorted(rows, key=lambda row: row.first_round)


class _Repeats:
    """Equal ciphertexts show equal values. A whole array that is sent again shows nothing."""

    def __init__(self) -> None:
        self._wholes: set[int] = set()
        self._parts: set[bytes] = set()

    def found_in(self, contents: Contents) -> bool:
        digests = [blake2b(text, digest_size=12).digest() for text in contents.ciphertexts]
        distinct, whole = set(digests), hash(tuple(digests))
        repeated = len(distinct) < len(digests)
        repeated |= whole not in self._wholes and not distinct.isdisjoint(self._parts)
        if len(self._parts) < _MOST_REMEMBERED:
            self._wholes.add(whole)
            self._parts |= distinct
        return repeated


def exposure(observer: Observer, scans: Sequence[Scan]) -> list[Exposure]:
    """What reached the observer from outside it. The network can open nothing at all."""
    keys = set[str]().union(*(s.keys for s in scans if not observer.is_outsider))
    rows: dict[Spot, Exposure] = {}
    for (spot, key), count in (entry for s in scans for entry in s.counts.items()):
        step, sender, message, name = spot
        if sender in observer.parties:
            continue
        row = rows.setdefault(spot, Exposure(step=step, sender=sender, message=message, field=name))
        if observer.parties == (NETWORK,) or (key is not None and key not in keys):
            row.sealed += count
        elif key is None:
            row.clear += count
        else:
            row.decryptable += count
    return list(rows.values())


def exposure_by_senders(observer: Observer, senders: Sequence[Transcript]) -> list[Exposure]:
    """What reached parties whose files are elsewhere, as those who sent it counted it.

    Whatever is not under the sender's own key is taken to be under the receiver's.
    """
    rows = []
    for sender in senders:
        file = sender.file.with_suffix(".exposure.json")
        if sender.party in observer.parties or not file.exists():
            continue
        try:
            saved = msgspec.json.decode(file.read_bytes(), type=dict[str, list[Exposed]])
        except msgspec.DecodeError as error:
            raise BadInput(str(error), file=file) from None
        rows += [
            Exposure(
                step=row.step,
                sender=sender.party,
                message=row.message,
                field=row.field,
                clear=row.clear,
                decryptable=row.other_key,
                sealed=row.own_key,
            )
            for row in saved.get("sent", [])
            if row.peer in observer.parties and all(row.peer != s.party for s in senders)
        ]
    return rows
