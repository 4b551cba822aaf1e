"""Fetches a public data file. Nothing gets a file's name until its checksum is right."""

from hashlib import file_digest, sha256
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from urllib.request import Request, urlopen

from whosaw.runtime.errors import BadInput, VerificationFailed, WhosawError
from whosaw.scenario.datasets import DataFile

PATIENCE_SECONDS = 30


def state_of(file: DataFile, target: Path) -> Literal["missing", "present", "differs"]:
    try:
        with target.open("rb") as stream:
            same = file_digest(stream, "sha256").hexdigest() == file.sha256
    except FileNotFoundError:
        return "missing"
    except OSError as error:
        raise BadInput(f"cannot read it: {error.strerror}", file=target) from None
    return "present" if same else "differs"


def fetch(file: DataFile, url: str, target: Path) -> bool:
    """Whether it had to be downloaded. A file that differs may be the user's work, and stays."""
    if (state := state_of(file, target)) == "differs":
        cause = "this differs from the published file, and is not overwritten; move it away"
        raise BadInput(cause, file=target)
    if state == "present":
        return False
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
            (whole := Path(scratch, file.name)).write_bytes(_download(file, url))
            whole.replace(target)
    except OSError as error:
        raise BadInput(f"cannot write it: {error.strerror}", file=target) from None
    return True


def _download(file: DataFile, url: str) -> bytes:
    try:
        request = Request(url, headers={"User-Agent": "whosaw"})
        with urlopen(request, timeout=PATIENCE_SECONDS) as response:
            content: bytes = response.read(file.size + 1)
    except (OSError, HTTPException, ValueError) as error:
        raise WhosawError(f"cannot download {url}: {getattr(error, 'reason', error)}") from None
    if sha256(content).hexdigest() != file.sha256:
        fault = "was cut short" if len(content) < file.size else "is not the published file"
        raise VerificationFailed(f"{url} {fault}: its SHA-256 should be {file.sha256}")
    return content
