"""A run's folder: private, ignored by git, never overwritten, and aware of where it came from."""

import hmac
import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import msgspec
from platformdirs import user_state_path

from whosaw.runtime.errors import BadInput
from whosaw.runtime.loading import load_protocol, names_a_file
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.transcript.chain import create_private
from whosaw.runtime.transcript.reader import Transcript

_ORIGIN = "origin.json"


class _Origin(msgspec.Struct):
    scenario: str
    seal: str
    """A MAC under this user's key. Without it, a stranger's folder could name any file to run."""


def create_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise BadInput("this folder is not empty, and no run is overwritten", file=folder)
        with create_private(folder / ".gitignore") as file:  # of two racing runs, one gets it
            file.write(b"*\n")
    except OSError as error:
        raise BadInput(f"cannot make a run's folder: {error.strerror}", file=folder) from None


def remember_scenario(folder: Path, scenario: Path, reference: str) -> None:
    with suppress(OSError):  # with no home to keep a key in, readers ask for the protocol
        place = str(scenario.resolve())
        origin = _Origin(place, _seal(place, reference))
        with create_private(folder / _ORIGIN) as file:
            file.write(msgspec.json.encode(origin))


def scenario_of(transcript: Transcript) -> Path | None:
    """The scenario that a run came from, if this user made the run."""
    return scenario_in(transcript.file.parent, transcript.header.scenario.protocol)


def scenario_in(folder: Path, reference: str) -> Path | None:
    if not (file := folder / _ORIGIN).is_file():
        return None
    with suppress(OSError, ValueError):
        origin = msgspec.json.decode(file.read_bytes(), type=_Origin)
        expected = _seal(origin.scenario, reference)
        if hmac.compare_digest(origin.seal.encode(), expected.encode()):
            return Path(origin.scenario)
    return None


def protocol_of(transcript: Transcript, given: Protocol | str | None = None) -> Protocol:
    """The run's protocol: the one given, an installed one, or the file of a run made here."""
    if given is not None:
        return given if isinstance(given, Protocol) else load_protocol(given)
    reference = transcript.header.scenario.protocol
    if scenario := scenario_of(transcript):
        return load_protocol(reference, scenario.parent)
    if not names_a_file(reference):
        with suppress(BadInput):
            return load_protocol(reference)
    raise BadInput(
        f"its protocol {reference!r} is not installed, and code that a transcript names is not "
        "run unasked; point to it with --protocol FILE.py:NAME",
        file=transcript.file,
    )


def _seal(scenario: str, reference: str) -> str:
    file = user_state_path("whosaw", ensure_exists=True) / "origin.key"
    if not file.exists():
        # Linked into place when whole, so that no concurrent run seals with an empty key.
        with NamedTemporaryFile(dir=file.parent, buffering=0) as new, suppress(FileExistsError):
            new.write(os.urandom(32))
            os.link(new.name, file)
    return hmac.digest(file.read_bytes(), repr((scenario, reference)).encode(), "sha256").hex()
