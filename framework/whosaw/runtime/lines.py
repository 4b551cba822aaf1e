"""Finds the line of the protocol, as opposed to the framework's, that something happened on."""

import contextlib
import sys
import traceback
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import FrameType

import trio

_FRAMEWORK = Path(__file__).parents[1]
_TRIO = Path(trio.__file__).parent
_STOP = "<trio>"


def source_line(otherwise: str) -> str:
    """The innermost line of protocol code on this task's stack, as "file.py:12"."""
    frame: FrameType | None = sys._getframe(2)  # as `protocol_frames`, inlined for every message
    while frame is not None and (name := _short_name(frame.f_code.co_filename)) is not _STOP:
        if name:
            return f"{name}:{frame.f_lineno}"
        frame = frame.f_back
    return otherwise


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
