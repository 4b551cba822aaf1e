"""The files through which a party and its courier pass each stream.

A stream is numbered by byte. Its order is that of the sender's transcript, so it is the same after
a restart however tasks are scheduled. An outbox is never synced, since a replay makes it again. An
inbox is synced before its bytes are acknowledged, since by then their sender may have left.
"""

import mmap
import os
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from whosaw.network.signals import Ending, Parser, Signal, framed

S = TypeVar("S", bound=Signal)

RUN, TERMS, CERTIFICATE, KEEP = "run", "terms", "certificate", "keep-secret"
"""The other files of a party's post folder."""

RECLAIM = 32 << 20
"""Disk space goes back to the system in pieces of this size."""

_BASE = 1 << 16  # where a stream starts in its file: a whole number of pages everywhere
_SECTOR = 512  # which a disk writes whole or not at all


class Marks(Signal):
    """What the courier knows of a link, kept in the first sector of its inbox."""

    stored: int = 0
    acknowledged: int = 0
    mine: Ending | None = None
    theirs: Ending | None = None
    confirmed: bool = False
    """Whether the peer has stored this party's ending."""


class Bookmark(Signal):
    """Where a restarted party takes up an inbox: its transcript holds all that comes before."""

    offset: int = 0
    chain: bytes = b""


_PLACES: dict[type, int] = {Marks: 0, Bookmark: _SECTOR}


class Spool:
    def __init__(self, file: Path) -> None:
        self._descriptor = os.open(file, os.O_RDWR | os.O_CREAT, 0o600)
        self.reclaimed = 0

    @classmethod
    def inbox(cls, post: Path, peer: str) -> "Spool":
        return cls(post / f"{peer}.in")

    @classmethod
    def outbox(cls, post: Path, peer: str) -> "Spool":
        return cls(post / f"{peer}.out")

    @property
    def length(self) -> int:
        return max(0, os.fstat(self._descriptor).st_size - _BASE)

    def read(self, offset: int, size: int) -> bytes:
        data = os.pread(self._descriptor, size, _BASE + offset)
        if 0 < len(data) < size:  # one call moves under 2 GiB
            data += self.read(offset + len(data), size - len(data))
        return data

    def write(self, offset: int, *pieces: bytes | memoryview) -> None:
        offset += _BASE
        written = os.pwritev(self._descriptor, pieces, offset)
        for piece in pieces:  # one call moves under 2 GiB, or what fits on the disk
            while written < len(piece):
                written += os.pwrite(
                    self._descriptor, memoryview(piece)[written:], offset + written
                )
            offset, written = offset + len(piece), written - len(piece)

    def truncate(self, length: int) -> None:
        os.ftruncate(self._descriptor, _BASE + length)

    def recall(self, kind: type[S]) -> S:
        parser: Parser[S] = Parser(kind)
        parser.buffer += os.pread(self._descriptor, _SECTOR, _PLACES[kind])
        return (parser.take() if any(parser.buffer) else None) or kind()

    def commit(self, value: Marks | Bookmark, *, durably: bool) -> None:
        """Put the stream on disk, and only then the value that vouches for it."""
        if durably:
            os.fsync(self._descriptor)
        os.pwrite(self._descriptor, framed(value), _PLACES[type(value)])
        if durably:
            os.fsync(self._descriptor)

    def reclaim(self, offset: int) -> None:
        """Free the space below `offset`, on systems that can make holes in a file."""
        if size := (offset - self.reclaimed) // RECLAIM * RECLAIM:
            with (
                suppress(OSError, ValueError, AttributeError),
                mmap.mmap(self._descriptor, size, offset=_BASE + self.reclaimed) as pages,
            ):
                pages.madvise(mmap.MADV_REMOVE)
            self.reclaimed += size

    def close(self) -> None:
        os.close(self._descriptor)


def sync(*paths: Path) -> None:
    """Put files, or the names in a folder, on disk."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def save(file: Path, content: bytes) -> None:
    """Write a private file so that a crash leaves all of it or none."""
    draft = file.with_name(f".{file.name}.new")
    draft.touch(0o600)
    draft.write_bytes(content)
    sync(draft)
    draft.replace(file)
    sync(file.parent)
