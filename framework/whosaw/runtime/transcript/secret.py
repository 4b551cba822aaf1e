"""A party's secret file: its seed, its input, its private keys and the notes that it kept."""

from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

from whosaw.runtime import wire
from whosaw.runtime.errors import VerificationFailed
from whosaw.runtime.transcript.chain import ChainReader, ChainWriter
from whosaw.runtime.transcript.records import (
    SECRET_VERSION,
    Header,
    SecretEnd,
    SecretHeader,
    SecretNote,
    SecretValue,
)


@dataclass(frozen=True, repr=False)
class Secret:
    seed: bytes
    input: Any
    """As the role's domain dumped it."""
    keys: dict[str, Any]
    notes: list[tuple[str, str, Any]]
    """The step, the label and the value of each note that the party kept."""


def read_secret(file: Path, transcript: Header, *, start_only: bool) -> Secret:
    chain = _reader(file)
    records = islice(chain, 2 if start_only else None)
    record = header = next(records)
    if (header.run, header.party) != (transcript.run, transcript.party):
        raise VerificationFailed(f"{file} belongs to another run or party than its transcript")
    values: dict[Any, Any] = {}
    notes = []
    try:
        for record in records:
            if isinstance(record, SecretValue):
                values[record.key] = wire.decode(chain.payload(record))
            elif isinstance(record, SecretNote):
                notes.append((record.step, record.label, wire.decode(chain.payload(record))))
    except ValueError as error:
        raise VerificationFailed(f"{file}: {error}") from None
    if None not in values:
        raise VerificationFailed(f"{file} is cut off before the input")
    if header.version > 1 and not (start_only or isinstance(record, SecretEnd)):
        raise chain.damaged("the file is cut off here: it has no end record")
    return Secret(header.seed, values.pop(None), values, notes)


class SecretWriter:
    """Keeps the file whole between calls, since a party may be killed at any time."""

    def __init__(self, chain: ChainWriter) -> None:
        self._chain = chain
        self._close()

    @classmethod
    def begin(cls, file: Path, header: Header, seed: bytes, dumped_input: Any) -> Self:
        with closing(ChainWriter(file)) as chain:
            chain.append(SecretHeader(SECRET_VERSION, header.run, header.party, seed))
            chain.append_in_parts(SecretValue(None, encoded(dumped_input)))
            return cls(chain)

    @classmethod
    def resume(cls, file: Path) -> Self:
        """Go on from the input. A replay makes the keys and the notes again."""
        next(islice(reader := _reader(file), 1, 2))
        return cls(ChainWriter(file, reader.end))

    def key(self, public_id: str, material: Any) -> None:
        self._keep(SecretValue(public_id, encoded(material)))

    def note(self, step: str, label: str, value: Any) -> None:
        self._keep(SecretNote(step, label, encoded(value)))

    def _keep(self, record: SecretValue | SecretNote) -> None:
        self._chain.rewind(self._before_end)
        self._chain.append_in_parts(record)
        self._close()

    def _close(self) -> None:
        self._before_end = self._chain.end
        with closing(self._chain):  # it is seldom written, and a run may have a thousand parties
            self._chain.append(SecretEnd())


def encoded(value: Any) -> bytes:
    return wire.encode(wire.pack(value, compact=True))


def _reader(file: Path) -> ChainReader:
    body = SecretValue | SecretNote | SecretEnd
    return ChainReader(file, SecretHeader, body, version=SECRET_VERSION)
