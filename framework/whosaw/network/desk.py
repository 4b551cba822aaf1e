"""A party's folder: locked while it runs, and able to say how far an earlier start got."""

import fcntl
import os
import shutil
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from whosaw.network import spool
from whosaw.network.job import Job
from whosaw.network.roster import differences, peers_of
from whosaw.network.signals import Malformed
from whosaw.network.spool import Bookmark, Marks, Spool
from whosaw.runtime.errors import BadInput, VerificationFailed
from whosaw.runtime.folder import remember_scenario
from whosaw.runtime.runner import dump_input
from whosaw.runtime.transcript.reader import Transcript
from whosaw.runtime.transcript.secret import encoded
from whosaw.scenario.scenario import Scenario

_LOCK_SECONDS = 1.0  # the courier of a party that was just killed takes a moment to follow it


class Desk:
    """Every file is named for the party, so several parties can share a folder."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self._name = folder, name
        self.post, self.transcript, self.secret, self.output, self.exposure, self.receipt = (
            folder / f"{name}.{kind}"
            for kind in ("post", "transcript", "secret", "output.json", "exposure.json", "receipt")
        )

    @property
    def begun(self) -> bool:
        return self.transcript.exists() and self.transcript.stat().st_size > 0

    @property
    def resumable(self) -> bool:
        return (self.post / spool.TERMS).exists()

    def began_with(self, scenario: Scenario) -> bool:
        """Whether the stored input is this scenario's, as far as can still be told."""
        secret = Transcript(self.transcript).secret(start_only=True)
        given = dump_input(scenario.protocol, scenario.world, self._name)
        return secret is None or encoded(secret.input) == encoded(given)

    @contextmanager
    def locked(self) -> Iterator[int]:
        """Gives the lock's descriptor, for the courier to hold as well."""
        self._refuse_foreign()
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.post.mkdir(mode=0o700, exist_ok=True)
            lock = os.open(self.post, os.O_RDONLY)
        except OSError as error:
            cause = f"cannot make a run's folder: {error.strerror}"
            raise BadInput(cause, file=self.folder) from None
        try:
            self._take(lock)
            self._refuse_foreign()
            with suppress(FileExistsError), (self.folder / ".gitignore").open("x") as file:
                file.write("*\n")
            yield lock
        finally:
            os.close(lock)

    def _take(self, lock: int) -> None:
        deadline = time.monotonic() + _LOCK_SECONDS
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(0.02)
        raise BadInput(f"{self._name} is already running: its folder is locked", file=self.folder)

    def _refuse_foreign(self) -> None:
        if self.resumable:
            return
        if self.receipt.exists():
            cause = (
                f"{self._name} has finished here, and no run is overwritten; see {self.output.name}"
            )
            raise BadInput(cause, file=self.folder)
        if self.transcript.exists() or self.secret.exists():
            raise BadInput(
                f"this run cannot be resumed, since {self.post.name} is missing or `whosaw run` "
                "made it, and no run is overwritten",
                file=self.folder,
            )
        names = {file.name for file in self.folder.glob("*")} - {".gitignore", "origin.json"}
        if names and not any(name.endswith((".post", ".receipt")) for name in names):
            raise BadInput("this folder is not empty, and holds no party's run", file=self.folder)

    def prepare(self, job: Job, terms: dict[str, str]) -> Transcript | None:
        """Hold the job to an earlier start's terms, and return that start's transcript."""
        file, changed = self.post / spool.TERMS, ""
        if self.resumable:
            earlier = msgspec.json.decode(file.read_bytes(), type=dict[str, str])
            changed = differences(terms, earlier, "in the run that was begun")
        if self.begun and changed:
            raise BadInput(
                f"cannot resume: {changed}. To start again, give a new --out", file=self.folder
            )
        if not self.begun:
            for stale in list(self.post.iterdir()) if changed else ():
                stale.unlink()
            spool.save(file, msgspec.json.encode(terms))
            if job.scenario.file and not (self.folder / "origin.json").exists():
                remember_scenario(self.folder, job.scenario.file, job.scenario.setting.protocol)
        if job.keep_secret:  # a later start that omits the option must not destroy the secret
            (self.post / spool.KEEP).touch()
        own = ssl.DER_cert_to_PEM_cert(job.members[job.name].certificate)
        (self.post / spool.CERTIFICATE).write_text(own)
        for peer in peers_of(job.name, job.members):
            self._trim(peer)
        spool.sync(self.post, self.folder)
        return Transcript(self.transcript) if self.begun else None

    def marks(self, peer: str) -> tuple[Marks, Bookmark]:
        with closing(Spool.inbox(self.post, peer)) as inbox, suppress(Malformed):
            if (marks := inbox.recall(Marks)).stored <= inbox.length:
                return marks, inbox.recall(Bookmark)
        raise VerificationFailed(f"{self.post / peer}.in is damaged")

    def _trim(self, peer: str) -> None:
        """Drop what a power cut could have garbled. Never acknowledged, it comes again."""
        marks, bookmark = self.marks(peer)
        with closing(Spool.inbox(self.post, peer)) as inbox:
            inbox.truncate(max(marks.stored, bookmark.offset))
        with closing(Spool.outbox(self.post, peer)) as outbox:
            outbox.truncate(0)

    def forget(self) -> None:
        """Remove what was needed only to resume. The marks stay until the peers have heard."""
        if not (self.post / spool.KEEP).exists():
            self.secret.unlink(missing_ok=True)
        for file in self.post.glob("*.out"):
            os.truncate(file, 0)
        spool.sync(self.folder)

    def clear(self) -> None:
        (self.post / spool.TERMS).unlink()
        shutil.rmtree(self.post)
