"""`whosaw replay`."""

import sys
from contextlib import redirect_stdout

from whosaw.cli.options import Json, ProtocolFile, Recorded
from whosaw.report.terminal import counted, emit, json_text, tell


def command(target: Recorded, protocol: ProtocolFile = None, json: Json = False) -> None:
    """Run each party again, alone, against its transcript."""
    from whosaw.report.progress import showing_progress
    from whosaw.report.results import output_lines
    from whosaw.runtime.folder import protocol_of
    from whosaw.runtime.transcript.reader import open_transcripts
    from whosaw.runtime.transcript.replay import replay_apart

    with redirect_stdout(sys.stderr), showing_progress() as progress:
        transcripts = open_transcripts(target)
        parties = replay_apart(protocol_of(transcripts[0], protocol), transcripts, progress)
    outputs = {replayed.party: replayed.output for replayed in parties}
    messages = sum(replayed.messages for replayed in parties)
    emit([json_text({"outputs": outputs, "messages": messages})] if json else output_lines(outputs))
    tell(f"replayed: the outputs and {counted(messages, 'sent message')} are as recorded")
