"""`whosaw audit`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from whosaw.cli.options import Cluster, Json, ProtocolFile, Workers
from whosaw.report.terminal import emit, json_text, tell


def command(
    target: Annotated[
        str,
        Argument(
            metavar="SCENARIO|RUN_DIR|TRANSCRIPT",
            help="A scenario is run first. A protocol's name or file is audited without a run.",
        ),
    ],
    about: Annotated[
        str | None,
        Option(metavar="PARTY", help="Ask what the others, alone and together, learn about PARTY."),
    ] = None,
    observer: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Audit only this party or group, `network` or `wiretap`."),
    ] = None,
    every_coalition: Annotated[
        bool, Option("--every-coalition", help="Find the smallest groups that must not collude.")
    ] = False,
    wiretap: Annotated[
        bool, Option("--wiretap", help="Also audit an outsider who reads every channel.")
    ] = False,
    accept: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Accept these disclosures, in place of the scenario's."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Another seed tries other worlds.")] = 0,
    effort: Annotated[float, Option(metavar="X", help="Try X times as many worlds.")] = 1,
    reveal: Annotated[
        bool, Option("--reveal", help="Show the real private values that attacks recover.")
    ] = False,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the report as one web page.")
    ] = None,
    workers: Workers = None,
    cluster: Cluster = None,
    protocol: ProtocolFile = None,
    json: Json = False,
) -> int:
    """Find out what each party or coalition learned beyond what it may."""
    from whosaw.api.auditing import AuditOptions, audit
    from whosaw.report.audit import audit_lines
    from whosaw.report.html.page import check_target, save_html
    from whosaw.report.progress import showing_progress

    if html:
        check_target(html)
    options = AuditOptions(
        about=about,
        observers=observer and [[name.strip() for name in group.split(",")] for group in observer],
        every_coalition=every_coalition,
        wiretap=wiretap,
        seed=seed,
        effort=effort,
        reveal=reveal,
        workers=workers,
        cluster=cluster,
        protocol=protocol,
    )
    if accept:
        options["accept"] = accept
    with redirect_stdout(sys.stderr), showing_progress() as options["progress"]:
        result = audit(target, **options)
    emit([json_text(result)] if json else audit_lines(result))
    if html:
        save_html(result, html)
        tell(f"The report is in {html}")
    return result.exit_status
