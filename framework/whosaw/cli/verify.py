"""`whosaw verify`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from whosaw.cli.options import Json
from whosaw.report.terminal import counted, emit, json_text


def command(
    targets: Annotated[
        list[Path],
        Argument(
            metavar="RUN_DIR|TRANSCRIPT|RECEIPT...",
            help="A run's folder or a transcript; or the receipts of parties that ran apart.",
        ),
    ],
    scenario: Annotated[
        Path | None,
        Option(metavar="FILE", help="Hold the receipts to this scenario's certificates."),
    ] = None,
    json: Json = False,
) -> None:
    """Check that transcripts are whole, and that they or their receipts agree."""
    from whosaw.api.verifying import verify

    result = verify(*targets, scenario=scenario)
    lines = [
        f"verified {', '.join(result.parties)}: {counted(result.messages, 'message')} received"
    ]
    if result.absent:
        lines.append(f"not compared with {', '.join(result.absent)}, whose files are absent")
    emit([json_text(result)] if json else lines)
