"""The `whosaw` command.

A command is a function in the module of its name. It returns its exit status, or None for 0,
and imports what it needs inside its body, so that `--help` stays quick.
"""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from importlib import import_module
from typing import Any

import typer

from whosaw.report.terminal import Messages, tell
from whosaw.runtime.errors import WhosawError, shortage

COMMANDS = (
    "new",
    "run",
    "audit",
    "show",
    "verify",
    "replay",
    "keygen",
    "party",
    "list",
    "draft",
    "sweep",
    "data",
)

_HELP = """Run privacy-preserving protocols, and find out what each party learned.

Exit status: 0 fine, 1 leak found, 2 bad input, 3 run or verification failed, 4 inconclusive.
"""
_FAILED, _INTERRUPTED, _PIPE_CLOSED = 3, 130, 141


def main(arguments: Sequence[str] | None = None) -> None:
    atexit.register(gc.freeze)  # the last collection would take a tenth of a short run
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    app = typer.Typer(
        help=_HELP,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for name in COMMANDS:
        app.command(name)(_guarded(import_module(f"{__name__}.{name}").command))
    log, messages = logging.getLogger("whosaw"), Messages()
    log.addHandler(messages)
    try:
        app(arguments, prog_name="whosaw")
    finally:
        log.removeHandler(messages)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("whosaw", version("whosaw"))
        raise typer.Exit


def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    """Options that stand before the command."""


def _guarded(command: Callable[..., int | None]) -> Callable[..., None]:
    """End in one message and a status. Left to Python, any crash would exit with 1, "leak"."""

    @wraps(command)
    def guarded(**options: Any) -> None:
        try:
            status = command(**options) or 0
            sys.stdout.flush()
        except typer.Exit:
            raise
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the last flush
            status = _PIPE_CLOSED
        except KeyboardInterrupt:
            tell("interrupted")
            status = _INTERRUPTED
        except (Exception, SystemExit, BaseExceptionGroup) as error:
            status = _report(error)
        raise typer.Exit(status)

    return guarded


def _report(error: BaseException) -> int:
    if os.environ.get("WHOSAW_TRACEBACK"):
        sys.excepthook(type(error), error, error.__traceback__)
    if isinstance(error, WhosawError):
        tell(f"error: {error}")
        return error.exit_status
    unforeseen = f"{type(error).__name__}: {error} (WHOSAW_TRACEBACK=1 shows where)"
    tell(f"error: {shortage(error) or unforeseen}")
    return _FAILED
