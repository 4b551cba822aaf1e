"""The records of transcript and secret files. Each is one MessagePack map that ends in `hash`."""

from typing import Any, Literal

import msgspec

from whosaw.runtime.setting import Setting

VERSION = 1
SECRET_VERSION = 2
HASH_SIZE = 32
PART_SIZE = 1 << 20
"""A longer payload is split, so that copies stay small and msgpack.Unpacker reads every record."""

_UNSET = bytes(HASH_SIZE)


class Header(msgspec.Struct, tag_field="format", tag="whosaw-transcript"):
    version: int
    run: str
    party: str
    scenario: Setting
    fingerprint: str
    digests_only: bool
    fixed_seed: bool
    hash: bytes = _UNSET


class _Event(msgspec.Struct, tag_field="record", gc=False):
    step: str
    peer: str
    seq: int
    """Counts from 0 on each channel: one sender, one receiver and one step."""
    type: str
    size: int
    round: int
    line: str
    digest: bytes
    """The head of the channel's chain, which is the same in both parties' transcripts."""


class Sent(_Event, tag="sent"):
    hash: bytes = _UNSET


class Received(_Event, tag="received"):
    payload: bytes | None = None
    fields: list[tuple[str, str | None, int]] | None = None
    """In place of the payload, when only digests are kept: values by field and key."""
    hash: bytes = _UNSET


class Part(msgspec.Struct, tag_field="record", tag="part"):
    """The leading bytes of the next record's payload."""

    payload: memoryview
    hash: bytes = _UNSET


class Key(msgspec.Struct, tag_field="record", tag="key"):
    step: str
    id: str
    hash: bytes = _UNSET


class Link(msgspec.Struct, frozen=True):
    """All the channels from one party to another."""

    messages: int
    bytes: int
    head: str


class End(msgspec.Struct, tag_field="record", tag="end"):
    outcome: Literal["finished", "failed", "stopped"]
    cause: str
    """The party's own error, or the name alone of the party that stopped it."""
    output_digest: bytes | None
    sent: dict[str, Link]
    received: dict[str, Link]
    signature: bytes | None = None
    hash: bytes = _UNSET


Event = Sent | Received | Key | End


class SecretHeader(msgspec.Struct, tag_field="format", tag="whosaw-secret"):
    version: int
    run: str
    party: str
    seed: bytes
    hash: bytes = _UNSET


class SecretValue(msgspec.Struct, tag_field="record", tag="value"):
    """The party's input, under no key's id, or the material of a private key."""

    key: str | None
    payload: bytes
    hash: bytes = _UNSET


class SecretNote(msgspec.Struct, tag_field="record", tag="note"):
    """Something that the party worked out and kept."""

    step: str
    label: str
    payload: bytes
    hash: bytes = _UNSET


class SecretEnd(msgspec.Struct, tag_field="record", tag="end"):
    """Always the last record, from version 2 on, so that a cut between two records shows."""

    hash: bytes = _UNSET


Record = Any
