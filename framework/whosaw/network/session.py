"""One start of one party, from its folder as it finds it to its output."""

import json
import os
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from whosaw.network import spool
from whosaw.network.children import allow_files, child
from whosaw.network.desk import Desk
from whosaw.network.identity import digest, read_key
from whosaw.network.job import Job
from whosaw.network.line import Line
from whosaw.network.logbook import Logbook, Past
from whosaw.network.playing import Player, Stopped
from whosaw.network.receipts import Receipt, read_receipt
from whosaw.network.roster import BEHIND, peers_of
from whosaw.network.signals import Brief, Finish, FromCourier, Leave, Stop
from whosaw.network.transport import Postal
from whosaw.runtime.actor import Actor, Progress, Seeds
from whosaw.runtime.errors import (
    BadInput,
    RunFailed,
    VerificationFailed,
    WhosawError,
    explaining_shortage,
)
from whosaw.runtime.loading import fingerprint
from whosaw.runtime.loops import blocking
from whosaw.runtime.runner import dump_input
from whosaw.runtime.transcript.chain import Damaged
from whosaw.runtime.transcript.reader import Transcript
from whosaw.runtime.transcript.records import VERSION, Header
from whosaw.runtime.transcript.replay import recorded_world
from whosaw.runtime.transcript.verify import last_event
from whosaw.scenario.scenario import Scenario
from whosaw.scenario.settings import LOG

COURIER = "whosaw.network.courier.main"


@dataclass(frozen=True, kw_only=True)
class Part:
    """One party's part in a run."""

    party: str
    finished: bool
    """False if it left, to come back later."""
    output: Any
    waits: list[str]
    """What it was waiting for when it left."""
    rounds: int
    messages: int
    bytes: int
    """What it sent."""
    seconds: float
    folder: Path
    scenario: Scenario = field(repr=False)


@contextmanager
def taking_part(job: Job, folder: Path, progress: Progress) -> Iterator[Part]:
    """Run or resume a party. Until the block ends, a restart gives the same result again."""
    session = _Session(job, Desk(folder, job.name), progress)
    with ExitStack() as stack:
        stack.enter_context(explaining_shortage())
        lock = stack.enter_context(session.desk.locked())
        session.prepare()
        with _courier(session, lock) as line:
            part, heard = blocking(lambda: session.run(Player(job.name, line)))
        yield part
        if heard:
            session.desk.clear()


@contextmanager
def _courier(session: "_Session", lock: int) -> Iterator[Line[FromCourier]]:
    allow_files(len(session.job.members))
    with ExitStack() as stack:
        listener = session.job.listener()
        keep = [lock, stack.enter_context(listener).fileno()] if listener else [lock]
        ours, pid = stack.enter_context(child(COURIER, keep=keep, forked=session.job.experiment))
        stack.callback(os.kill, pid, signal.SIGKILL)
        line: Line[FromCourier] = Line(ours, FromCourier)
        line.send_now(session.brief(listener.fileno() if listener else None))
        yield line


class _Session:
    def __init__(self, job: Job, desk: Desk, progress: Progress) -> None:
        self.job, self.desk, self._progress = job, desk, progress
        self._key = read_key(job.key, job.name, job.members[job.name].certificate)
        self._peers = peers_of(job.name, job.members)
        self._started, self._seed = time.perf_counter(), os.urandom(32)
        self._past, self._terms = Past(self._seed), job.terms()
        self._ended: Transcript | None = None
        self._issued: dict[str, int] = {}
        self._had_closed = False

    def prepare(self) -> None:
        """Take up an earlier start's seed and input, whatever the party has been given now."""
        transcript = self.desk.prepare(self.job, self._terms)
        marks = {peer: self.desk.marks(peer) for peer in self._peers}
        closed = {peer: sent.mine.length for peer, (sent, _) in marks.items() if sent.mine}
        self._had_closed = bool(closed)
        # A party can sign before its courier stores the endings. A replay makes them again.
        if (
            transcript
            and self._endings_stored()
            and self.desk.receipt.exists()
            and _finished(transcript)
        ):
            self._ended, self._issued = transcript, closed
            return
        if transcript:
            self._resume(transcript)
        self._issued = {peer: self._past.tip(peer).length for peer in self._peers}
        for peer, (sent, read) in marks.items():  # it may be offline, and unable to object
            if (
                sent.acknowledged > self._issued[peer]
                or read.offset > self._past.heard[peer].length
            ):
                raise VerificationFailed(BEHIND.format(peer=peer))

    def _endings_stored(self) -> bool:
        """Whether the folder has all that a peer may still need, so that the secret can go."""
        return all(self.desk.marks(peer)[0].mine for peer in self._peers)

    def _resume(self, transcript: Transcript) -> None:
        job, desk = self.job, self.desk
        if transcript.header.digests_only:
            raise BadInput("it holds digests only, so it cannot be resumed", file=desk.transcript)
        if transcript.header.fixed_seed:
            raise BadInput("a party refuses a fixed seed", file=desk.transcript)
        if (secret := transcript.secret(start_only=True)) is None:
            raise BadInput(f"cannot resume without {desk.secret.name}", file=desk.folder)
        world = recorded_world(job.scenario.protocol, transcript, {job.name: secret})
        self.job = replace(job, scenario=replace(job.scenario, world=world, digests_only=False))
        self._seed, self._past = secret.seed, Past(secret.seed, transcript)
        spool.save(desk.post / spool.RUN, transcript.header.run.encode())
        LOG.warning("resuming the run in %s, with the input that it began with", desk.folder)

    def brief(self, listener: int | None) -> Brief:
        job, past = self.job, self._past
        return Brief(
            name=job.name,
            members=dict(job.members),
            terms=self._terms | job.shape(),
            patience=job.patience,
            post=str(self.desk.post),
            key=str(job.key),
            transcript=None if job.scenario.digests_only else str(self.desk.transcript),
            listener=listener,
            issued=self._issued,
            known={peer: tip.length for peer, tip in past.heard.items()},
            rehearsal=job.experiment,
        )

    async def run(self, player: Player) -> tuple[Part, bool]:
        """The party's part, and whether its peers are known to need nothing more of it."""
        part = self._saved(self._ended) if self._ended else await self._play(player)
        if not part.finished:
            return part, False
        name, heard = self.job.name, True
        try:
            await player.end(Finish())
        except Stopped as stop:
            # A peer may have died before it heard of this party's end, or have heard and gone while
            # this party was down. Only in the second case would waiting again be in vain.
            if not (self._had_closed and self._endings_stored()):
                text = f"{stop.error}, which has yet to hear of the end; {name}'s output is saved"
                raise RunFailed(text, party=stop.error.party) from None
            LOG.warning(
                "%s. The run is complete; if a peer still waits, run this again with --out %s",
                stop.error,
                self.desk.folder,
            )
            heard = False
        self.desk.forget()
        return part, heard

    async def _play(self, player: Player) -> Part:
        job, scenario, logbook = self.job, self.job.scenario, None
        try:
            run = await player.agreement()
            logbook = self._open(run)
            transport = Postal(
                job.name, self._peers, self.desk.post, self._past, logbook, player.order
            )
            with closing(transport):
                actor = Actor(
                    name=job.name,
                    seeds=Seeds.of(self._seed),
                    transport=transport,
                    journal=logbook,
                    progress=self._progress,
                    link_rounds=None if job.experiment else {},
                )
                output, waits = await player.play(scenario, actor, transport, leave=job.leave)
                if waits:
                    await player.end(Leave())
                    logbook.stop(None)
                else:
                    self._seal(run, output, logbook, transport)
        except BaseException as error:
            await self._fail(error, player, logbook)
            if isinstance(error, Stopped):
                raise error.error from None
            raise
        return self._part(output, waits, actor.rounds, actor.messages_sent, actor.bytes_sent)

    async def _fail(self, error: BaseException, player: Player, logbook: Logbook | None) -> None:
        """The peers get a name, and nothing else. An interrupted party may come back, so waits."""
        name, own = self.job.name, isinstance(error, Exception) and not isinstance(error, Stopped)
        if logbook and own:
            logbook.fail(error)
        elif logbook:
            logbook.stop(error.error.party if isinstance(error, Stopped) else None)
        if own:
            culprit = error.party if isinstance(error, WhosawError) else None
            with suppress(Stopped):
                await player.end(
                    Stop("failed", name)
                    if culprit in (None, name)
                    else Stop("malformed", str(culprit))
                )

    def _open(self, run: str) -> Logbook:
        job, scenario, desk = self.job, self.job.scenario, self.desk
        code = fingerprint(scenario.protocol)
        header = Header(
            VERSION, run, job.name, scenario.setting, code, scenario.digests_only, False
        )
        if not desk.begun:  # nothing was sent or read, so nothing depends on an earlier seed
            desk.secret.unlink(missing_ok=True)
            desk.transcript.unlink(missing_ok=True)
        held = dump_input(scenario.protocol, scenario.world, job.name)
        logbook = Logbook(
            desk.folder, header, self._seed, held, self._past, strict=not job.experiment
        )
        spool.sync(desk.secret, desk.transcript, desk.folder)
        return logbook

    def _seal(self, run: str, output: Any, logbook: Logbook, transport: Postal) -> None:
        """Save all that outlasts the secret. The end record comes last, and commits the rest."""
        job, desk = self.job, self.desk
        sent, received = transport.keyed_links()
        receipt = Receipt(
            run=run,
            party=job.name,
            parties={name: digest(member.certificate) for name, member in job.members.items()},
            sent=sent,
            received=received,
            certificate=job.members[job.name].certificate,
        )
        spool.save(desk.exposure, msgspec.json.encode(logbook.exposure()) + b"\n")
        spool.save(desk.receipt, receipt.signed(self._key))
        desk.output.unlink(missing_ok=True)
        logbook.finish(output, sign=self._key.sign)
        spool.sync(desk.transcript, desk.folder)

    def _saved(self, transcript: Transcript) -> Part:
        """The part of a party that had finished when it was stopped."""
        sent = read_receipt(self.desk.receipt).sent.values()
        rounds = max(getattr(event, "round", 0) for event in transcript.events(payloads=False))
        try:
            output = json.loads(self.desk.output.read_bytes())
        except (OSError, ValueError):
            raise VerificationFailed(f"{self.desk.output} is missing or damaged") from None
        return self._part(
            output, [], rounds, sum(k.messages for k in sent), sum(k.bytes for k in sent)
        )

    def _part(self, output: Any, waits: list[str], rounds: int, messages: int, size: int) -> Part:
        return Part(
            party=self.job.name,
            finished=not waits,
            output=output,
            waits=waits,
            rounds=rounds,
            messages=messages,
            bytes=size,
            seconds=time.perf_counter() - self._started,
            folder=self.desk.folder,
            scenario=self.job.scenario,
        )


def _finished(transcript: Transcript) -> bool:
    """And is whole: an interruption just after the end record adds a second one."""
    with suppress(Damaged):
        return last_event(transcript).outcome == "finished"
    return False
