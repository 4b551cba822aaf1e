"""A transcript as lines, made as it is read. The protocol's code is not used."""

import sys
from collections.abc import Iterator
from typing import Any

import msgspec

from whosaw.report.results import Layout
from whosaw.report.terminal import counted, json_text, size
from whosaw.runtime import wire
from whosaw.runtime.errors import BadInput, VerificationFailed
from whosaw.runtime.plain import plain
from whosaw.runtime.steps import step_name
from whosaw.runtime.transcript.reader import Transcript
from whosaw.runtime.transcript.records import End, Event, Key, Received, Sent
from whosaw.runtime.transcript.verify import describe_end


def text_lines(transcript: Transcript, *, values: bool, step: str | None) -> Iterator[str]:
    header, layout = transcript.header, Layout(sys.stdout.isatty())
    role = header.scenario.roles.get(header.party, "?")
    marks = ", fixed seed" * header.fixed_seed + ", digests only" * header.digests_only
    yield f"{header.party}: {role} in {header.scenario.protocol}, run {header.run}{marks}"
    width, shown = max(map(len, header.scenario.roles), default=0), ""
    for event in _selected(transcript, step):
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
            yield from (f"      {name} = {layout.inline(v)}" for name, v in received.items())


def json_lines(transcript: Transcript, *, values: bool, step: str | None) -> Iterator[str]:
    yield json_text({"record": "header", **msgspec.structs.asdict(transcript.header)})
    for event in _selected(transcript, step):
        fields = {name: getattr(event, name) for name in event.__struct_fields__}
        fields.pop("payload", None)
        if values and (received := _values(transcript, event)) is not None:
            fields["values"] = received
        yield json_text({"record": event.__struct_config__.tag, "party": transcript.party} | fields)


def note_lines(transcript: Transcript, *, step: str | None, json: bool) -> Iterator[str]:
    """What the party worked out and kept, which only its secret holds."""
    if (secret := transcript.secret()) is None:
        raise BadInput("notes are kept in a party's secret, and it is gone", file=transcript.file)
    for at, label, value in secret.notes:
        if not _within(at, step):
            continue
        fields = {"party": transcript.party, "step": at, "label": label, "value": plain(value)}
        shown = f"{transcript.party}: {label} = {Layout(sys.stdout.isatty()).inline(plain(value))}"
        yield json_text({"record": "note", **fields}) if json else shown


def _within(path: str, step: str | None) -> bool:
    return not step or any(f"/{step}/" in f"/{name}/" for name in (path, step_name(path)))


def _selected(transcript: Transcript, step: str | None) -> Iterator[Event]:
    for event in transcript.events():
        if isinstance(event, End) or _within(event.step, step):
            yield event


def _values(transcript: Transcript, event: Event) -> dict[str, Any] | None:
    if not isinstance(event, Received) or event.payload is None:
        return None
    try:
        return dict(plain(wire.decode(event.payload)))
    except (ValueError, TypeError, RecursionError):
        cause = f"{event.type} from {event.peer} is no well-formed message"
        raise VerificationFailed(f"{transcript.file}: {cause}") from None


def _traffic(end: End) -> str:
    return ", ".join(
        f"{way} {counted(sum(link.messages for link in links.values()), 'message')}"
        f" ({size(sum(link.bytes for link in links.values()))})"
        for way, links in (("sent", end.sent), ("received", end.received))
    )
