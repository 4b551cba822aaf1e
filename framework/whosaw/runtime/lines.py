"""Finds the line of the protocol, as opposed to the framework's, that something happened on."""

import contextlib
import sys
import traceback
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FrameType

import trio

_FRAMEWORK = Path(__file__).parents[1]
_TRIO = Path(trio.__file__).parent
_STOP = "<trio>"
_LINES_REMEMBERED = 10_000
_lines: dict[tuple[int, int], tuple[str, CodeType]] = {}


def source_line(otherwise: str) -> str:
    """The innermost line of protocol code on this task's stack, as "file.py:12"."""
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        # Working a line number out is slow, and this runs for every message.
        spot = id(frame.f_code), frame.f_lasti
        line = (_lines.get(spot) or _remember(spot, frame))[0]
        if line:
            return otherwise if line is _STOP else line
        frame = frame.f_back
    return otherwise


def _remember(spot: tuple[int, int], frame: FrameType) -> tuple[str, CodeType]:
    if len(_lines) > _LINES_REMEMBERED:
        _lines.clear()
    name = _short_name(frame.f_code.co_filename)
    line = name if name in ("", _STOP) else f"{name}:{frame.f_lineno}"
    _lines[spot] = known = line, frame.f_code  # the code is held so that its id stays its own
    return known


def protocol_frames() -> Iterator[FrameType]:
    """The frames of protocol code on this task's stack."""
    frame: FrameType | None = sys._getframe(2)
    while frame is not None and (name := _short_name(frame.f_code.co_filename)) is not _STOP:
        if name:
            yield frame
        frame = frame.f_back


def awaiting_line(task: trio.lowlevel.Task) -> str:
    """The innermost line of protocol code at which a sleeping task stands."""
    places = [(_short_name(frame.f_code.co_filename), n) for frame, n in task.iter_await_frames()]
    return next((f"{name}:{n}" for name, n in reversed(places) if name not in ("", _STOP)), "")


def failing_line(error: BaseException) -> str:
    """The innermost line of a traceback that lies beside the outermost protocol code in it."""
    lines = [
        (Path(frame.f_code.co_filename), number)
        for frame, number in traceback.walk_tb(error.__traceback__)
        if _short_name(frame.f_code.co_filename) not in ("", _STOP)
    ]
    beside = [
        f"{file.name}:{number}" for file, number in lines if file.parent == lines[0][0].parent
    ]
    return beside[-1] if beside else ""


@cache
def _short_name(filename: str) -> str:
    path = Path(filename)
    if path.is_relative_to(_TRIO):
        return _STOP
    return "" if path.is_relative_to(_FRAMEWORK) or filename == contextlib.__file__ else path.name
