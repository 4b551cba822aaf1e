"""A scenario's TOML, which remembers its text so that errors can name their line."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from whosaw.runtime.errors import BadInput
from whosaw.scenario.reading.text import read_text

MAX_SCENARIO = 2**26 - 1
MAX_NESTING = 32

_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_KEY = rf"{_PART}(?:[ \t]*+\.[ \t]*+{_PART})*+"
_STATEMENT = re.compile(
    rf"^[ \t]*+(?:\[+[ \t]*({_KEY})[ \t]*\]+[ \t]*(?:#|$)|({_KEY})[ \t]*=)", re.M
)
_LONG_KEY = re.compile(rf"(?:\.[ \t]*+{_PART}[ \t]*+){{{MAX_NESTING}}}")
_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)")
_TOO_DEEP = f"settings are nested more than {MAX_NESTING} deep"


class Document:
    def __init__(self, file: Path) -> None:
        self.file = file
        self._text = read_text(file, most=MAX_SCENARIO)
        if long_key := _LONG_KEY.search(self._text):  # the parser takes quadratic time on these
            raise BadInput(_TOO_DEEP, file=file, line=self._line_at(long_key.start()))
        try:
            self.data: dict[str, Any] = tomllib.loads(self._text)
        except RecursionError:
            raise BadInput(_TOO_DEEP, file=file) from None
        except ValueError as error:
            raise self._not_toml(str(error)) from None
        with self.located():
            _check_nesting(self.data, ())

    @contextmanager
    def located(self) -> Iterator[None]:
        """Give this file, and their setting's line, to errors that have no file of their own."""
        try:
            yield
        except BadInput as error:
            if error.file is None:
                error.file, error.line = self.file, self.line_of(error.key)
            raise

    def line_of(self, key: tuple[str, ...]) -> int | None:
        """The first line that sets as much of the key's path as any does."""
        best, found = 0, None
        table: tuple[str, ...] = ()
        for statement in _STATEMENT.finditer(self._text):
            with suppress(tomllib.TOMLDecodeError):
                path = _path(statement[1]) if statement[1] else (*table, *_path(statement[2]))
                table = path if statement[1] else table
                shared = next((n for n in range(len(key), 0, -1) if key[:n] == path[:n]), 0)
                if shared > best:
                    best, found = shared, statement.start()
        return None if found is None else self._line_at(found)

    def _line_at(self, offset: int) -> int:
        return self._text.count("\n", 0, offset) + 1

    def _not_toml(self, message: str) -> BadInput:
        position, lines = _POSITION.search(message), self._text.rstrip().split("\n")
        line = min(int(position[1] or len(lines)), len(lines)) if position else None
        cause, text = _POSITION.sub("", message), lines[line - 1] if line else ""
        cause = f"this is not valid TOML: {cause[0].lower()}{cause[1:]}"
        if re.search("[“”‘’\u00a0]", text):
            cause += "; use straight quotes and plain spaces"
        elif "\\" in text:
            cause += "; write paths with /"
        elif re.search(r"[=\[,]\s*(0\d|(?!true|false)[^\W\d])", text):
            cause += '; text goes in quotes, as do ids such as "007"'
        return BadInput(cause, file=self.file, line=line)


def overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables merge, other values replace, and None removes."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = overlay(base[key], value) if nested else value
    return {key: value for key, value in merged.items() if value is not None}


def _path(key: str) -> tuple[str, ...]:
    path: list[str] = []
    level: Any = tomllib.loads(f"{key} = 0")
    while level:
        name, level = level.popitem()
        path.append(name)
    return tuple(path)


def _check_nesting(value: Any, key: tuple[str, ...]) -> None:
    if len(key) > MAX_NESTING:
        raise BadInput(_TOO_DEEP, key=key)
    for name, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, dict | list):
            _check_nesting(item, (*key, str(name)))
