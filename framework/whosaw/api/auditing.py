"""`whosaw.audit`."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import msgspec
import trio

from whosaw.api.running import run
from whosaw.api.scenarios import (
    ScenarioOptions,
    Source,
    bare_protocol,
    check_options,
    policy_with,
    scenario_from,
)
from whosaw.api.workers import local_workers, workers_of
from whosaw.audit.auditor import Auditor
from whosaw.audit.cases import constants_in
from whosaw.audit.observers import Observer, choose_observers
from whosaw.audit.outlines import outlines
from whosaw.audit.pristine import Pristine
from whosaw.audit.recorded import Recording
from whosaw.audit.results import Audit, ObserverReport, overall
from whosaw.report.display import DisplayedAudit
from whosaw.runtime.actor import Progress, no_progress
from whosaw.runtime.errors import BadInput
from whosaw.runtime.folder import protocol_of
from whosaw.runtime.loading import fingerprint, load_protocol
from whosaw.runtime.loops import awaiting
from whosaw.runtime.params import parse_params
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.runner import Run
from whosaw.runtime.setting import Policy
from whosaw.runtime.transcript.reader import open_transcripts
from whosaw.runtime.workers import Workers
from whosaw.runtime.world import World
from whosaw.scenario.scenario import Inputs, party_names

_USUAL_CROWD = 3


class AuditOptions(ScenarioOptions, total=False):
    observers: Sequence[Sequence[str] | str] | None
    about: str | None
    every_coalition: bool
    wiretap: bool
    seed: int
    effort: float
    real: Collection[str]
    reveal: bool
    workers: int | None
    cluster: Any
    protocol: Protocol | str | None
    progress: Progress


def audit(
    source: Source | Run, inputs: Inputs | World = None, **options: Unpack[AuditOptions]
) -> Audit:
    """Find out what each observer learns beyond what it may.

    `source` is a scenario file, a run's folder or result, one party's transcript, or a protocol.
    A scenario, or a protocol with inputs, is run first. A protocol alone is audited on generated
    worlds only. docs/audit.md describes the options.
    """
    check_options(options, AuditOptions)
    if not options.get("effort", 1) > 0:
        raise BadInput("the effort must be above 0")
    with workers_of(options.get("cluster"), local_workers(options.get("workers"))) as workers:
        return _of_source(source, inputs, options, workers)


def _of_source(
    source: Source | Run, inputs: Inputs | World, options: AuditOptions, workers: Workers
) -> Audit:
    command = (
        ["whosaw", "audit", str(source)]
        if isinstance(source, str | Path) and inputs is None
        else []
    )
    if isinstance(source, Run):
        return _of_recording(source.folder, _afresh(source, options, workers), [], options)
    if inputs is None and (protocol := bare_protocol(source)):
        plain_call = not options.keys() & ScenarioOptions.__optional_keys__
        pristine, world = Pristine.of(protocol, workers), _bare_world(protocol, options)
        return _audit(pristine, world, Policy(), None, command * plain_call, options)
    if isinstance(source, str | Path) and inputs is None and _is_recorded(Path(source)):
        given = options.get("protocol")
        command += ["--protocol", given] if isinstance(given, str) else []
        protocol = protocol_of(open_transcripts(Path(source))[0], given)
        return _of_recording(Path(source), Pristine.of(protocol, workers), command, options)
    early: list[Pristine] = []
    scenario = scenario_from(
        source, inputs, options, lambda protocol: early.append(Pristine.of(protocol, workers))
    )
    _observers(scenario.world, scenario.policy, options)  # refuse a misspelt name before a long run
    result = run(scenario, progress=options.get("progress", no_progress))
    pristine = early[0] if early else _afresh(result, options, workers)
    return _of_recording(result.folder, pristine, command, options)


def _afresh(result: Run, options: AuditOptions, workers: Workers) -> Pristine:
    """A run's own protocol has met the inputs, so a cluster gets a new copy if there is a file."""
    protocol, scenario = result.protocol, getattr(result, "scenario", None)
    if options.get("cluster") is not None and scenario and scenario.reference is not None:
        folder = scenario.file.parent if scenario.file else Path()
        protocol = load_protocol(scenario.reference, folder)
    return Pristine.of(protocol, workers)


async def audit_async(
    source: Source | Run, inputs: Inputs | World = None, **options: Unpack[AuditOptions]
) -> Audit:
    """`audit`, to be awaited under trio or asyncio."""
    work = partial(audit, source, inputs, **options)
    return await awaiting(partial(trio.to_thread.run_sync, work, abandon_on_cancel=True))


def _is_recorded(path: Path) -> bool:
    return path.is_dir() or path.suffix == ".transcript"


def _bare_world(protocol: Protocol, options: AuditOptions) -> World:
    roles = dict(options.get("roles") or {})
    for role in protocol.roles.values():
        if role.name not in roles.values():
            count = min(max(role.fewest, _USUAL_CROWD), role.most)
            roles |= dict.fromkeys(party_names(role.name, count), role.name)
    protocol.check_roles(roles)
    try:
        params = parse_params(protocol.params_type, options.get("params"))
    except BadInput as error:
        if protocol.world_strategy is None or not error.cause.startswith("missing parameter"):
            raise
        proposed = outlines(protocol, World(roles=roles), 0, 1, constants_in(protocol))[0]
        params = proposed.with_params(**options.get("params") or {}).params
    return World(roles=roles, params=params)


def _of_recording(
    target: Path, pristine: Pristine, command: list[str], options: AuditOptions
) -> Audit:
    recording = Recording(open_transcripts(target), pristine.protocol)
    policy = recording.header.scenario.policy
    result = _audit(pristine, recording.world, policy, recording, command, options)
    if fingerprint(pristine.protocol) != recording.header.fingerprint:
        for report in result.observers:
            _doubt(report)
        result.verdict = overall(result.observers)
    return result


def _doubt(report: ObserverReport) -> None:
    """Twin worlds speak of today's code, so they cannot clear a run that other code made."""
    changed = "the protocol's code or whosaw's version has changed since this run"
    if report.verdict == "nothing-found":
        report.verdict = "inconclusive"
        report.reason = f"Nothing was found, but {changed}. Audit it with the code that made it."
    else:
        report.notes.append(changed)


def _observers(world: World, policy: Policy, options: AuditOptions) -> list[Observer]:
    policy.check(world.roles)
    return choose_observers(
        world.roles,
        policy,
        only=options.get("observers"),
        about=options.get("about"),
        every_coalition=options.get("every_coalition", False),
        wiretap=options.get("wiretap", False),
    )


def _audit(
    pristine: Pristine,
    world: World,
    policy: Policy,
    recording: Recording | None,
    command: list[str],
    options: AuditOptions,
) -> Audit:
    policy = policy_with(options, policy, pristine.protocol)
    observers = _observers(world, policy, options)
    partial_run = recording is not None and recording.transcripts.keys() != world.roles.keys()
    if recording and partial_run and options.get("observers") is None and not options.get("about"):
        # From some parties' files, the question is what those parties learned.
        here = recording.transcripts.keys()
        observers = [o for o in observers if not o.assumed_apart and _is_here(o, here, policy)]
    if not observers:
        raise BadInput("there is no observer to audit")
    command += [
        word for name in options.get("accept", ()) for word in ("--accept", name) if command
    ]
    result = Auditor(
        pristine=pristine,
        world=world,
        recording=recording,
        accept=policy.accept,
        about=options.get("about"),
        seed=options.get("seed", 0),
        effort=options.get("effort", 1),
        real=options.get("real", ()),
        reveal=options.get("reveal", False),
        cores=local_workers(options.get("workers")),
        command=command,
        progress=options.get("progress", no_progress),
    ).audit(observers)
    return DisplayedAudit(**msgspec.structs.asdict(result))


def _is_here(observer: Observer, here: Collection[str], policy: Policy) -> bool:
    firms = {policy.operators[name] for name in here if name in policy.operators}
    return all(name in here or policy.operators.get(name) in firms for name in observer.parties)
