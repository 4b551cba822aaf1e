"""What can go wrong, sorted by who has to act: the user, the protocol's author, or a peer."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class WhosawError(Exception):
    """An error whose message is complete, so that a command prints it without a traceback."""

    exit_status = 3
    party: str | None = None
    """The party that ended a run with this error, if one did."""


class BadInput(WhosawError, ValueError):
    """A file, parameter or value was refused.

    `key` is the path to the setting at fault, which lets a scenario's reader find its line.
    """

    exit_status = 2

    def __init__(
        self,
        cause: str,
        *,
        file: Path | str | None = None,
        line: int | None = None,
        key: tuple[str, ...] = (),
    ) -> None:
        super().__init__(cause)
        self.cause, self.file, self.line, self.key = cause, file, line, key

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}: {self.cause}" if self.file else self.cause


class ProtocolError(WhosawError):
    """The protocol's own code broke a rule of the runtime."""


class PeerError(WhosawError):
    """Another party sent something that this one cannot accept."""


class RunFailed(WhosawError):
    """A run ended early. `party` and `step` say where, if one party was the cause."""

    def __init__(self, message: str, *, party: str | None = None, step: str = "") -> None:
        super().__init__(message)
        self.party, self.step = party, step


class Deadlock(RunFailed):
    """Every party that has not finished waits for another."""


class VerificationFailed(WhosawError):
    """A transcript is damaged, or disagrees with another transcript or with its replay."""


def shortage(error: BaseException) -> str | None:
    """Word an error that only says that the machine is too small for the job."""
    if isinstance(error, MemoryError):
        return "there is not enough memory. Make the job smaller, or use a larger machine"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"the disk is full ({error.strerror}). "
            "Free some space, choose another disk with --out, or record digests only"
        )
    return None


@contextmanager
def explaining_shortage() -> Iterator[None]:
    try:
        yield
    except (MemoryError, OSError) as error:
        if cause := shortage(error):
            raise RunFailed(cause) from error
        raise


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Word the refusal of a name, suggesting the nearest known one."""
    names = list(known)
    if nearest := get_close_matches(name.lower(), names, n=1):
        return f"unknown {what} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {what} {name!r}; known: {', '.join(names[:20]) or 'none'}"
