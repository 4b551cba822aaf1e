"""`whosaw draft`."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from whosaw.report.terminal import emit, tell
from whosaw.runtime.errors import BadInput


def command(
    protocol: Annotated[
        str, Argument(metavar="PROTOCOL", help="An installed name, or FILE.py:NAME.")
    ],
    file: Annotated[Path, Argument(metavar="FILE", help="A sample of one party's data.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A new file, in place of standard output.")
    ] = None,
    read: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="A reader option, such as layout=pairs or skip=2."),
    ] = None,
    label: Annotated[
        str | None,
        Option(metavar="COLUMN", help="For a table: the heading or number of what to predict."),
    ] = None,
) -> None:
    """Write a runnable scenario from a sample, and say what becomes public."""
    from whosaw.report.results import who_learns
    from whosaw.scenario.drafting import draft_scenario

    drafted = draft_scenario(protocol, file, dict(map(_option, read or ())), label)
    scenario = drafted.scenario
    public = [*drafted.public(), *(who_learns(scenario, d) for d in scenario.unaccepted())]
    lines = list(drafted.lines(public))
    if out is None:
        emit(lines)
    else:
        try:
            with out.open("x", encoding="utf-8") as stream:
                stream.writelines(f"{line}\n" for line in lines)
        except OSError as error:
            raise BadInput(f"cannot write the draft: {error.strerror}", file=out) from None
    for fact in public:
        tell(f"becomes public: {fact}")


def _option(setting: str) -> tuple[str, Any]:
    """The value is TOML, or else bare text."""
    key, equals, text = setting.partition("=")
    if not equals:
        raise BadInput(f"write --read KEY=VALUE, not {setting!r}")
    try:
        return key.strip(), tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), text
