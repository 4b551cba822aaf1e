"""An audit as one page, which runs no script and loads nothing."""

import os
import secrets
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whosaw.audit.results import Audit
from whosaw.report.audit import reconstruction_text
from whosaw.report.html import flow, folding, grid, twins
from whosaw.report.terminal import counted, safe, size
from whosaw.runtime.errors import BadInput

if TYPE_CHECKING:
    from jinja2 import Environment

_OPENING = b"<!doctype html>\n<!-- whosaw audit report -->\n"
"""How a report is told from a file that must not be overwritten."""


def audit_html(audit: Audit) -> str:
    """The page that `whosaw audit --html` writes."""
    findings = folding.chosen_findings(audit)
    return _OPENING.decode() + rendered(
        "page.html",
        audit=audit,
        findings=findings,
        grid=grid.grid_of(audit, findings),
        flow=flow.flow_of(audit, findings),
        notes=folding.notes_of(audit),
        revealing=_reveals(audit),
    )


def save_html(audit: Audit, file: str | os.PathLike[str]) -> None:
    """Write an audit's page. It replaces an earlier report, and never any other file."""
    target, page = Path(file), audit_html(audit).encode()
    check_target(target)
    draft = target.with_name(f".whosaw-{secrets.token_hex(8)}")
    try:
        draft.touch(0o600 if _reveals(audit) else 0o666, exist_ok=False)
        try:
            draft.write_bytes(page)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"cannot write the report: {error.strerror}", file=target) from None


def check_target(file: Path) -> None:
    """Refuse before a long audit what `save_html` would refuse after it."""
    try:
        if not file.parent.is_dir():
            raise BadInput(f"there is no folder {file.parent}", file=file)
        if file.is_symlink() or (file.exists() and not _is_report(file)):
            raise BadInput("it exists and is no earlier report, so it is left alone", file=file)
    except OSError as error:
        raise BadInput(f"cannot write the report: {error.strerror}", file=file) from None


def _is_report(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(len(_OPENING)) == _OPENING


def _reveals(audit: Audit) -> bool:
    return any(s.guesses is not None for o in audit.observers for s in o.reconstructions)


def rendered(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("whosaw.report.html"),
        autoescape=True,
        # Escaping stops markup. This stops marks of text direction from reordering a sentence.
        finalize=lambda value: safe(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        as_text=twins.as_text,
        compared=twins.compared,
        counted=counted,
        listed=folding.listed,
        number="{:,}".format,
        received=flow.received,
        size=size,
    )
    environment.globals.update(
        best_score=grid.best_score,
        exposed_to=grid.exposed_to,
        in_words=reconstruction_text,
        most_rows=flow.MOST_ROWS,
    )
    return environment
