"""A whole audit: twin worlds for each observer, and what the recorded run adds."""

import shlex
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import msgspec

from whosaw.audit.allowed import Allowed, in_words
from whosaw.audit.cases import example
from whosaw.audit.exposure import Scan, exposure, exposure_by_senders, scan, traffic
from whosaw.audit.faults import faults_in_run
from whosaw.audit.observers import Observer
from whosaw.audit.outlines import outlines
from whosaw.audit.pristine import Pristine
from whosaw.audit.reconstruct import Attacks
from whosaw.audit.recorded import Recording
from whosaw.audit.replayer import Replayer
from whosaw.audit.results import Audit, ObserverReport, overall, smallest_leaking
from whosaw.audit.search import BASES_IN_A_SHARE, Share
from whosaw.audit.sizes import LARGEST_WORLD, Sizes
from whosaw.audit.verbatim import Needles
from whosaw.audit.verdicts import conclude
from whosaw.audit.workers import run_shares
from whosaw.runtime.actor import Progress
from whosaw.runtime.loops import blocking
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.workers import Cores, Workers
from whosaw.runtime.world import World
from whosaw.scenario.settings import LOG

_SHARES = 4
USUAL_WORLDS = _SHARES * BASES_IN_A_SHARE
_SMALL_WORLD = 40  # cells
_LARGE_WORLD = 1000
_LARGEST_FULL_SIZE_RUN = 4 << 20  # bytes of transcripts
_SCANNED_ALONE = 4 << 20  # less is not worth a process


@dataclass(frozen=True, kw_only=True)
class Auditor:
    pristine: Pristine
    world: World
    """The parties and parameters, and whichever real inputs are at hand. Replays get none."""
    recording: Recording | None
    accept: Collection[str]
    about: str | None
    seed: int
    effort: float
    real: Collection[str]
    reveal: bool
    cores: Workers
    command: Sequence[str]
    """The command that audits the same thing, if there is one."""
    progress: Progress

    @property
    def protocol(self) -> Protocol:
        return self.pristine.protocol

    def audit(self, observers: Sequence[Observer]) -> Audit:
        started = time.perf_counter()
        groups = [self._shares(observer) for observer in observers]
        with self.progress("audit", "twin worlds", sum(map(len, groups))) as advance:
            outcomes = run_shares(groups, self.pristine.workers, self.cores, advance)
        reports = []
        for observer, found in zip(observers, outcomes, strict=True):
            report = self._blank(observer)
            if found:
                conclude(report, found, self._in_question(observer))
            if self.recording:
                self._add_recorded(report, observer, self.recording)
            report.notes += self._unaccepted(observer) if report.findings else []
            again = self._reproduce(observer)
            report.findings = [msgspec.structs.replace(f, reproduce=again) for f in report.findings]
            reports.append(report)
        return Audit(
            verdict=overall(reports),
            protocol=self.protocol.name,
            seed=self.seed,
            about=self.about,
            observers=reports,
            must_not_collude=smallest_leaking(reports, self.world.parties()),
            seconds=round(time.perf_counter() - started, 2),
            roles=dict(self.world.roles),
            holders=self._holders,
            traffic=traffic(self._scans.values()) if self.recording else None,
            unrecorded=[n for n in self.world.roles if self.recording and n not in self._scans],
        )

    def _in_question(self, observer: Observer) -> list[str]:
        return [n for n in self._holders if n not in observer.parties and self.about in (None, n)]

    @cached_property
    def _holders(self) -> list[str]:
        roles, params = self.world.roles, self.world.params
        return [name for name, role in roles.items() if self.protocol.domain(role, params)]

    @cached_property
    def _sizes(self) -> Sizes:
        return Sizes.of(self.protocol, self.world)

    @property
    def _like(self) -> Mapping[str, Any]:
        return self._sizes.like if self.protocol.world_strategy is None else {}

    @cached_property
    def _private(self) -> bool:
        """Whether even the small worlds would show something of the real inputs."""
        private = (bool(self._like) and not self._sizes.like_is_public) or (
            bool(self.world.inputs) and self.pristine.has_learned(self._outlines[0])
        )
        if private and self.pristine.is_remote:
            LOG.warning("a domain generates values from real ones, so the cluster is not used")
        return private

    @cached_property
    def _cast(self) -> World:
        return World(roles=self.world.roles, params=self.world.params)

    @cached_property
    def _obstacle(self) -> str:
        """Why no twin worlds can be tried, if that is so."""
        if self.protocol.specification is None:
            return "The protocol has no `ideal`, so nothing says what may be learned. Give it one."
        if self.protocol.world_strategy is None and self._sizes.fixed_cells > LARGEST_WORLD:
            return (
                f"Even its smallest world has {self._sizes.fixed_cells} cells. "
                "Give the protocol a `@protocol.worlds` strategy of small worlds."
            )
        return ""

    @cached_property
    def _outlines(self) -> list[World]:
        large = self.protocol.world_strategy is None and self._sizes.fixed_cells > _LARGE_WORLD
        shares = max(1, round((1 if large else _SHARES) * self.effort))
        count = shares * BASES_IN_A_SHARE
        return outlines(self.protocol, self._cast, self.seed, count, self.pristine.constants)

    @cached_property
    def _full_size(self) -> bool | None:
        """Whether a pass at the scenario's own size can be afforded; None if it adds nothing."""
        sizes = self._sizes
        floor = sizes.fixed_cells if self.protocol.world_strategy is None else 0
        if self.recording is None or sizes.cells <= max(_SMALL_WORLD, floor):
            return None
        return sizes.cells <= LARGEST_WORLD and self.recording.size <= _LARGEST_FULL_SIZE_RUN

    def _shares(self, observer: Observer) -> list[Share]:
        if self._obstacle or not self._in_question(observer):
            return []
        count = len(self._outlines) // BASES_IN_A_SHARE
        shares = [
            Share(
                protocol=self.protocol,
                observer=observer,
                accept=self.accept,
                about=self.about,
                real=self.real,
                constants=self.pristine.constants,
                outlines=self._outlines[number * BASES_IN_A_SHARE :][:BASES_IN_A_SHARE],
                like=self._like,
                private=self._private,
                seed=self.seed,
                number=number,
                of=count + 1,
            )
            for number in range(count)
        ]
        if self._full_size:
            sized = replace(shares[0], like=self._sizes.like, lengths=self._sizes.lengths)
            shares.append(replace(sized, outlines=[self._cast], number=count, private=True))
        return shares

    @cached_property
    def _examples(self) -> list[World]:
        """Generated worlds that show who has an output and whose size is public."""
        if self._obstacle:
            return []
        worlds = (
            example(self.protocol, o, self._like, i) for i, o in enumerate(self._outlines[:8])
        )
        return [world for world in worlds if world]

    def _blank(self, observer: Observer) -> ObserverReport:
        report = ObserverReport(
            parties=list(observer.parties),
            verdict="inconclusive" if self._obstacle else "nothing-found",
            reason=self._obstacle,
            allowed=in_words(self.protocol, self.world, self._examples, observer, self.accept),
            assumed_apart=observer.assumed_apart,
        )
        if not self._in_question(observer):
            report.verdict, report.reason = "nothing-found", ""
            report.notes.append("no other party in question holds an input")
        elif self._full_size is False:
            report.notes.append(
                "the scenario is too large to replay, so only small worlds were tried"
            )
        return report

    @cached_property
    def _scans(self) -> dict[str, Scan]:
        assert self.recording is not None
        needles = Needles({name: secret.input for name, secret in self.recording.secrets.items()})
        transcripts = self.recording.transcripts
        workers = self.cores if self.recording.size > _SCANNED_ALONE else Cores(1)
        found = dict(workers(lambda name: partial(scan, transcripts[name], needles), transcripts))
        return {name: found[name] for name in transcripts}

    def _add_recorded(
        self, report: ObserverReport, observer: Observer, recording: Recording
    ) -> None:
        report.exposure = exposure(observer, [self._scans[t.party] for t in recording.of(observer)])
        report.notes += _unopened(report, recording)
        report.exposure += exposure_by_senders(observer, list(recording.transcripts.values()))
        allowed = Allowed(Replayer(self.protocol, observer), self.accept)
        report.findings += faults_in_run(
            observer, recording, self._scans, allowed, report, self.about
        )
        if recording.header.digests_only:
            report.notes.append(
                "the transcripts hold digests only, so no recorded value was examined"
            )
        if report.findings:
            report.verdict, report.reason = "leak", ""
        attacks = Attacks(self.protocol, recording, observer, reveal=self.reveal)
        # A shipped attack may also show what the outputs themselves give away.
        scores = attacks.shipped()
        report.notes += attacks.failures
        scores += blocking(partial(attacks.generic, self._sizes)) if report.findings else []
        report.reconstructions = [s for s in scores if s.guessed and self.about in (None, s.about)]

    def _unaccepted(self, observer: Observer) -> list[str]:
        names = [
            repr(disclosure.name)
            for disclosure in self.protocol.disclosures
            if disclosure.name not in self.accept
            and disclosure.learners(self.world, observer.parties)
        ]
        return [f"declared as disclosed to it, but not accepted: {', '.join(names)}"] * bool(names)

    def _reproduce(self, observer: Observer) -> str:
        if not self.command:
            options = f"observers=[{list(observer.parties)}], seed={self.seed}"
            options += f", about={self.about!r}" * bool(self.about)
            return f"whosaw.audit(..., {options}{f', effort={self.effort}' * (self.effort != 1)})"
        words = [*self.command, "--observer", ",".join(observer.parties), "--seed", str(self.seed)]
        words += ["--about", self.about] if self.about else []
        words += ["--effort", str(self.effort)] if self.effort != 1 else []
        return shlex.join(words)


def _unopened(report: ObserverReport, recording: Recording) -> list[str]:
    """What could not be done for want of the observer's own files."""
    members = [name for name in report.parties if name in recording.world.roles]
    absent = [name for name in members if name not in recording.transcripts]
    gone = [name for name in members if name not in absent and name not in recording.secrets]
    notes = [f"the transcript of {', '.join(absent)} is not here"] * bool(absent)
    if gone:
        count = sum(row.decryptable for row in report.exposure)
        notes.append(
            f"the secret of {', '.join(gone)} is not here, so {count:,} values under its keys were "
            "counted but not opened, and no attack was run"
        )
    return notes
