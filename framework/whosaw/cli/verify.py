"""`whosaw verify`."""

from whosaw.cli.options import Json, Recorded
from whosaw.report.terminal import counted, emit, json_text


def command(target: Recorded, json: Json = False) -> None:
    """Check that transcripts are whole and agree."""
    from whosaw.runtime.transcript.verify import verify

    result = verify(target)
    lines = [
        f"verified {', '.join(result.parties)}: {counted(result.messages, 'message')} received"
    ]
    if result.absent:
        lines.append(f"not compared with the absent transcripts of {', '.join(result.absent)}")
    emit([json_text(result)] if json else lines)
