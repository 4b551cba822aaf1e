"""`whosaw list`."""

from typing import TYPE_CHECKING, Any

from whosaw.cli.options import Json
from whosaw.report.terminal import aligned, emit, json_text, tell

if TYPE_CHECKING:
    from whosaw.runtime.protocol import Protocol


def command(json: Json = False) -> None:
    """List the installed protocols."""
    from whosaw.runtime.loading import installed_names, load_protocol

    entries = []
    for name in installed_names():
        try:
            entries.append({"name": name, **_describe(load_protocol(name))})
        except Exception as error:  # one broken package must not hide the others
            tell(f"warning: {name} does not load: {type(error).__name__}: {error}")
    rows = [[entry["name"], ", ".join(entry["roles"]), entry["summary"]] for entry in entries]
    emit([json_text({"protocols": entries})] if json else aligned(["protocol", "roles", ""], rows))


def _describe(protocol: "Protocol") -> dict[str, Any]:
    from whosaw.runtime.params import field_names

    return {
        "summary": protocol.summary,
        "roles": list(protocol.roles),
        "params": field_names(protocol.params_type),
        "disclosures": [disclosure.name for disclosure in protocol.disclosures],
    }
