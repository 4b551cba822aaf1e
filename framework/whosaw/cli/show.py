"""`whosaw show`."""

from typing import Annotated

from typer import Option

from whosaw.cli.options import Recorded
from whosaw.report.terminal import emit
from whosaw.runtime.errors import VerificationFailed


def command(
    target: Recorded,
    values: Annotated[
        bool, Option("--values", help="Print what was received. It may be private.")
    ] = False,
    step: Annotated[
        str | None, Option(metavar="NAME", help="Only this step, and those inside it.")
    ] = None,
    notes: Annotated[
        bool, Option("--notes", help="Print what the party worked out and kept, from its secret.")
    ] = False,
    json: Annotated[bool, Option("--json", help="Print one JSON object for each record.")] = False,
) -> None:
    """List the messages that each party sent and received."""
    from whosaw.report.transcripts import json_lines, note_lines, text_lines
    from whosaw.runtime.transcript.reader import Transcript, transcript_files

    lines, faults = json_lines if json else text_lines, []
    for file in transcript_files(target):
        try:
            transcript = Transcript(file)
            if notes:
                emit(note_lines(transcript, step=step, json=json))
            else:
                emit(lines(transcript, values=values, step=step))
        except VerificationFailed as error:
            faults.append(str(error))
    if faults:
        raise VerificationFailed("\n".join(faults))
