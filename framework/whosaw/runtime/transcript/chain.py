"""Files of hash-chained records, in which any changed or missing byte shows.

A record's last 32 bytes are the SHA-256 of the previous record's and of all its own other bytes.
"""

import io
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgpack
import msgspec

from whosaw.runtime import wire
from whosaw.runtime.errors import BadInput, VerificationFailed
from whosaw.runtime.transcript.records import HASH_SIZE, PART_SIZE, Part, Record

_PART_RECORD = PART_SIZE + 4096
_APPENDING = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)


class Place(NamedTuple):
    """The end of a record, and its hash."""

    offset: int
    head: bytes


class Damaged(VerificationFailed):
    """Says where a file stops being trustworthy. All that precedes that place is intact."""

    def __init__(self, file: Path, record: int, offset: int, cause: str) -> None:
        super().__init__(file, record, offset, cause)  # as they are, it can leave a worker
        self.file, self.record, self.offset, self.cause = file, record, offset, cause

    def __str__(self) -> str:
        return f"{self.file}: record {self.record}, at byte {self.offset}: {self.cause}"


def create_private(file: Path) -> IO[bytes]:
    """A new file that only its owner can read."""
    return open(file, "xb", opener=lambda path, flags: os.open(path, flags, 0o600))


class ChainWriter:
    """Hands each record to the system at once, so that a killed process loses none."""

    def __init__(self, file: Path, after: Place | None = None) -> None:
        """Begin a new file, or go on from a place in an old one and drop what follows it."""
        self._path = file
        self._descriptor: int | None = None
        self._failure: OSError | None = None
        self.head = b""
        if after:
            self.rewind(after)
        else:
            create_private(file).close()

    @property
    def end(self) -> Place:
        return Place(self._path.stat().st_size, self.head)

    def rewind(self, place: Place) -> None:
        os.truncate(self._path, place.offset)
        self.head = place.head

    def append(self, record: Record) -> None:
        body = wire.encode(record)[:-HASH_SIZE]
        self.head = head = sha256(self.head + body).digest()
        self._write(body + head)

    def append_in_parts(self, record: Record) -> None:
        """Append a record whose payload may be of any length, and is copied only once."""
        payload = memoryview(record.payload)
        *leading, last = range(0, len(payload) or 1, PART_SIZE)
        parts = [Part(payload[start : start + PART_SIZE]) for start in leading]
        data = bytearray()
        for each in (*parts, msgspec.structs.replace(record, payload=payload[last:])):
            wire.encode_into(each, data)
            (digest := sha256(self.head)).update(memoryview(data)[:-HASH_SIZE])
            data[-HASH_SIZE:] = self.head = digest.digest()
            self._write(data)

    def _write(self, data: bytes | bytearray) -> None:
        if self._descriptor is None:
            if self._failure:  # what followed a torn record would make it look changed
                raise self._failure
            self._descriptor = os.open(self._path, _APPENDING)
        try:
            while (written := os.write(self._descriptor, data)) < len(data):
                data = data[written:]
        except OSError as error:
            self._failure = error
            self.close()
            raise

    def close(self) -> None:
        """Give up the file's descriptor. A later record opens it again."""
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


class ChainReader:
    """Streams a file's records, and keeps the place of the latest for error messages.

    Parts are checked and passed over. Their channel is named only after them, so `pieces` reads
    them again, and no more than one of them need ever be in memory.
    """

    def __init__(self, file: Path, header: type, body: Any, *, version: int) -> None:
        self.file, self._header, self._version = file, header, version
        self._decode = msgspec.msgpack.Decoder(body | Part).decode
        self.record = self.offset = self._size = self._in_parts = 0
        self._head = b""
        self._parts: list[tuple[int, int]] = []

    @property
    def end(self) -> Place:
        return Place(self.offset + self._size, self._head)

    def damaged(self, cause: str) -> Damaged:
        return Damaged(self.file, self.record, self.offset, cause)

    def __iter__(self) -> Iterator[Record]:
        for raw in self._checked():
            record = self._parse(raw)
            if type(record) is Part:
                self._parts.append((self.offset, len(raw)))
                self._in_parts += len(record.payload)
                continue
            if self._parts and getattr(record, "payload", None) is None:
                raise self.damaged("the parts before it belong to no payload")
            yield record
            if self._parts:
                self._parts, self._in_parts = [], 0
        if not self.record:
            raise self.damaged("the file is empty")

    def payload_size(self, latest: Record) -> int:
        return self._in_parts + len(latest.payload)

    def pieces(self, latest: Record) -> Iterable[bytes]:
        """The whole payload of the latest record, in parts that each overwrite the last."""
        return chain(self._leading(), [latest.payload]) if self._parts else (latest.payload,)

    def payload(self, latest: Record) -> bytes:
        if not self._parts:
            return bytes(latest.payload)
        whole = io.BytesIO(bytes(self.payload_size(latest)))  # `join` would hold it all twice
        whole.writelines(self.pieces(latest))
        return whole.getvalue()

    def _leading(self) -> Iterator[bytes]:
        with self.file.open("rb") as data:
            for offset, size in self._parts:
                data.seek(offset)
                yield self._parse(self._read(data, size)).payload

    def _read(self, data: io.BufferedReader, size: int) -> bytes | memoryview:
        """Parts share one buffer, since fresh pages for each would cost as much as its hash."""
        if not PART_SIZE < size <= _PART_RECORD:
            return data.read(size)
        return self._buffer[: data.readinto(self._buffer[:size])]

    @cached_property
    def _buffer(self) -> memoryview:
        return memoryview(bytearray(_PART_RECORD))

    def _parse(self, raw: bytes | memoryview) -> Record:
        try:
            return self._decode(raw) if self.record else self._read_header(raw)
        except BadInput:
            raise
        except (ValueError, RecursionError) as error:
            raise self.damaged(f"not a record of this format: {error}") from None

    def _read_header(self, raw: bytes | memoryview) -> Any:
        version = msgspec.msgpack.decode(raw, type=dict[str, Any]).get("version")
        if isinstance(version, int) and version > self._version:
            cause = f"format version {version} needs a later whosaw; this one reads {self._version}"
            raise BadInput(cause, file=self.file)
        return msgspec.msgpack.decode(raw, type=self._header, ext_hook=wire.unpack_extension)

    def _checked(self) -> Iterator[bytes | memoryview]:
        if self.file.exists() and not self.file.is_file():  # a pipe would block for ever
            raise BadInput("this is not an ordinary file", file=self.file)
        try:
            scanned, data = self.file.open("rb"), self.file.open("rb")
        except OSError as error:
            raise BadInput(str(error.strerror), file=self.file) from None
        with scanned, data:
            scanner = msgpack.Unpacker(scanned, read_size=1 << 16)
            while True:
                try:
                    scanner.skip()
                except msgpack.OutOfData:
                    if scanned.tell() == self.offset:
                        return
                    raise self.damaged("the file is cut off here, or a length changed") from None
                except (ValueError, msgpack.UnpackException):
                    raise self.damaged("the bytes here are not a record") from None
                self._size = scanner.tell() - self.offset
                raw, digest = self._read(data, self._size), sha256(self._head)
                digest.update(memoryview(raw)[:-HASH_SIZE])
                self._head = digest.digest()
                if self._head != raw[-HASH_SIZE:]:
                    raise self.damaged("the hash does not match, so this record was changed")
                yield raw
                self.record, self.offset, self._size = self.record + 1, self.offset + self._size, 0
