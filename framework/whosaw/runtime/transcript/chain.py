"""Files of hash-chained records, in which any changed or missing byte shows.

A record's last 32 bytes are the SHA-256 of the previous record's and of all its own other bytes.
"""

import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgpack
import msgspec

from whosaw.runtime import wire
from whosaw.runtime.errors import BadInput, VerificationFailed
from whosaw.runtime.transcript.records import HASH_SIZE, PART_SIZE, VERSION, Part, Record

_APPENDING = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)


class Place(NamedTuple):
    """The end of a record, and its hash."""

    offset: int
    head: bytes


class Damaged(VerificationFailed):
    """Says where a file stops being trustworthy. All that precedes that place is intact."""

    def __init__(self, file: Path, record: int, offset: int, cause: str) -> None:
        super().__init__(f"{file}: record {record}, at byte {offset}: {cause}")
        self.file, self.record, self.offset = file, record, offset


def create_private(file: Path) -> IO[bytes]:
    """A new file that only its owner can read."""
    return open(file, "xb", opener=lambda path, flags: os.open(path, flags, 0o600))


class ChainWriter:
    """Hands each record to the system at once, so that a killed process loses none."""

    def __init__(self, file: Path, after: Place | None = None) -> None:
        """Begin a new file, or go on from a place in an old one and drop what follows it."""
        self._path, self.head = file, after.head if after else b""
        self._descriptor: int | None = None
        if after:
            os.truncate(file, after.offset)
        else:
            create_private(file).close()

    def append(self, record: Record) -> None:
        if self._descriptor is None:
            self._descriptor = os.open(self._path, _APPENDING)
        body = wire.encode(record)[:-HASH_SIZE]
        self.head = head = sha256(self.head + body).digest()
        rest = body + head
        while (written := os.write(self._descriptor, rest)) < len(rest):
            rest = rest[written:]

    def append_in_parts(self, record: Record) -> None:
        """Append a record whose payload may be of any length."""
        if len(payload := record.payload) > PART_SIZE:
            *leading, last = range(0, len(payload), PART_SIZE)
            for start in leading:
                self.append(Part(payload[start : start + PART_SIZE]))
            record = msgspec.structs.replace(record, payload=payload[last:])
        self.append(record)

    def close(self) -> None:
        """Give up the file's descriptor. A later record opens it again."""
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


class ChainReader:
    """Streams a file's records, and keeps the place of the latest for error messages."""

    def __init__(self, file: Path, header: type, body: Any) -> None:
        self.file, self._header, self._body = file, header, body
        self.record = self.offset = 0
        self.end = Place(0, b"")

    def damaged(self, cause: str) -> Damaged:
        return Damaged(self.file, self.record, self.offset, cause)

    def __iter__(self) -> Iterator[Record]:
        decoder = msgspec.msgpack.Decoder(self._body | Part)
        parts: list[bytes] = []
        for raw in self._checked():
            try:
                record = decoder.decode(raw) if self.record else self._read_header(raw)
            except BadInput:
                raise
            except (ValueError, RecursionError) as error:
                raise self.damaged(f"not a record of this format: {error}") from None
            if isinstance(record, Part):
                parts.append(record.payload)
                continue
            if parts:
                if getattr(record, "payload", None) is None:
                    raise self.damaged("the parts before it belong to no payload")
                record.payload, parts = b"".join((*parts, record.payload)), []
            yield record
        if not self.record:
            raise self.damaged("the file is empty")

    def _read_header(self, raw: bytes) -> Any:
        version = msgspec.msgpack.decode(raw, type=dict[str, Any]).get("version")
        if isinstance(version, int) and version > VERSION:
            cause = f"format version {version} needs a later whosaw; this one reads {VERSION}"
            raise BadInput(cause, file=self.file)
        return msgspec.msgpack.decode(raw, type=self._header, ext_hook=wire.unpack_extension)

    def _checked(self) -> Iterator[bytes]:
        if self.file.exists() and not self.file.is_file():  # a pipe would block for ever
            raise BadInput("this is not an ordinary file", file=self.file)
        try:
            scanned, data = self.file.open("rb"), self.file.open("rb")
        except OSError as error:
            raise BadInput(str(error.strerror), file=self.file) from None
        with scanned, data:
            scanner, head = msgpack.Unpacker(scanned, read_size=1 << 16), b""
            self.record = self.offset = 0
            while data.peek(1):
                try:
                    scanner.skip()
                except msgpack.OutOfData:
                    raise self.damaged("the file is cut off here, or a length changed") from None
                except (ValueError, msgpack.UnpackException):
                    raise self.damaged("the bytes here are not a record") from None
                raw = data.read(scanner.tell() - self.offset)
                digest = sha256(head)
                digest.update(memoryview(raw)[:-HASH_SIZE])
                if (head := digest.digest()) != raw[-HASH_SIZE:]:
                    raise self.damaged("the hash does not match, so this record was changed")
                self.end = Place(self.offset + len(raw), head)
                yield raw
                self.record, self.offset = self.record + 1, self.offset + len(raw)
