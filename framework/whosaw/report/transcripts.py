"""A transcript as lines, made as it is read. The protocol's code is not used."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec

from whosaw.report.terminal import Line, counted, json_text, size
from whosaw.report.values import json_pieces, label, text_pieces
from whosaw.runtime import wire
from whosaw.runtime.errors import BadInput, VerificationFailed
from whosaw.runtime.steps import step_name
from whosaw.runtime.transcript.reader import Transcript
from whosaw.runtime.transcript.records import End, Event, Key, Received, Sent
from whosaw.runtime.transcript.verify import describe_end


def text_lines(transcript: Transcript, *, values: bool, step: str | None) -> Iterator[Line]:
    header = transcript.header
    role = header.scenario.roles.get(header.party, "?")
    marks = ", fixed seed" * header.fixed_seed + ", digests only" * header.digests_only
    yield f"{header.party}: {role} in {header.scenario.protocol}, run {header.run}{marks}"
    width, shown = max(map(len, header.scenario.roles), default=0), ""
    for event in _selected(transcript, step, values):
        if isinstance(event, End):
            yield f"  {describe_end(header.party, event)}; {_traffic(event)}"
            continue
        if event.step != shown:
            shown = event.step
            yield f"  step {shown}" if shown else "  outside any step"
        if isinstance(event, Key):
            yield f"    made the key {event.id}"
            continue
        way = "sent to      " if isinstance(event, Sent) else "received from"
        what = f"{event.type}, {size(event.size)}" + (f" ({event.line})" if event.line else "")
        yield f"    round {event.round:<3} {way} {event.peer:{width}}  {what}"
        if values and (received := _values(transcript, event)):
            yield from (_assignment(f"      {label(name)}", v) for name, v in received.items())


def json_lines(transcript: Transcript, *, values: bool, step: str | None) -> Iterator[Line]:
    yield json_text({"record": "header", **msgspec.structs.asdict(transcript.header)})
    for event in _selected(transcript, step, values):
        fields = {"record": event.__struct_config__.tag, "party": transcript.party}
        fields |= msgspec.structs.asdict(event)
        fields.pop("payload", None)
        if values and (received := _values(transcript, event)) is not None:
            yield _json_with(fields, "values", received)
        else:
            yield json_text(fields)


def note_lines(transcript: Transcript, *, step: str | None, json: bool) -> Iterator[Line]:
    """What the party worked out and kept, which only its secret holds."""
    if (secret := transcript.secret()) is None:
        raise BadInput("notes are kept in a party's secret, and it is gone", file=transcript.file)
    for at, name, value in secret.notes:
        if not _within(at, step):
            continue
        fields = {"record": "note", "party": transcript.party, "step": at, "label": name}
        shown = f"{transcript.party}: {name}"
        yield _json_with(fields, "value", value) if json else _assignment(shown, value)


def _assignment(name: str, value: Any) -> Line:
    return chain([f"{name} = "], text_pieces(value, abridged=sys.stdout.isatty()))


def _json_with(fields: dict[str, Any], last: str, value: Any) -> Line:
    return chain([f'{json_text(fields)[:-1]},"{last}":'], json_pieces(value), "}")


def _within(path: str, step: str | None) -> bool:
    return not step or any(f"/{step}/" in f"/{name}/" for name in (path, step_name(path)))


def _selected(transcript: Transcript, step: str | None, payloads: bool) -> Iterator[Event]:
    for event in transcript.events(payloads=payloads):
        if isinstance(event, End) or _within(event.step, step):
            yield event


def _values(transcript: Transcript, event: Event) -> dict[Any, Any] | None:
    if not isinstance(event, Received) or event.payload is None:
        return None
    with suppress(ValueError):
        if isinstance(fields := wire.view(event.payload), dict):
            return fields
    cause = f"{event.type} from {event.peer} is no well-formed message"
    raise VerificationFailed(f"{transcript.file}: {cause}")


def _traffic(end: End) -> str:
    return ", ".join(
        f"{way} {counted(sum(link.messages for link in links.values()), 'message')}"
        f" ({size(sum(link.bytes for link in links.values()))})"
        for way, links in (("sent", end.sent), ("received", end.received))
    )
