"""`whosaw.take_part`: one party of a scenario, with the others elsewhere."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypedDict, Unpack

from whosaw.api.capacity import refuse_too_large
from whosaw.api.scenarios import check_options
from whosaw.network.desk import Desk
from whosaw.network.job import PATIENCE, Job, members_of, parse_address, refuse_others_data
from whosaw.network.logbook import refuse_unaccepted
from whosaw.network.session import Part, taking_part
from whosaw.runtime.actor import Progress, no_progress
from whosaw.runtime.errors import BadInput
from whosaw.runtime.folder import scenario_in
from whosaw.scenario.file import ScenarioFile
from whosaw.scenario.scenario import Scenario
from whosaw.scenario.settings import LOG

NO_SEED = "a party refuses a fixed seed: whoever guessed it could read all of that party's data"


class PartyOptions(TypedDict, total=False):
    holds: Path | str | None
    key: Path | str | None
    listen: str | None
    patience: float | None
    keep_secret: bool
    leave: bool
    progress: Progress


def take_part(
    scenario: Path | str, name: str, *, out: Path | str, **options: Unpack[PartyOptions]
) -> Part:
    """Run one party in the folder `out`, or resume it there. docs/deployment.md has the options."""
    with start(ScenarioFile(Path(scenario)), name, Path(out), options) as part:
        return part


def unfinished_run(file: ScenarioFile, name: str, runs: Path, holds: Path | None) -> Path | None:
    """The folder to resume when none is named. It must not stand in for a run on other data."""
    for desk in (Desk(folder, name) for folder in sorted(runs.glob("*"), reverse=True)):
        ours = desk.resumable and scenario_in(desk.folder, file.reference) == file.path.resolve()
        if ours and (desk.secret.exists() or not desk.begun):
            if _has_other_input(file, name, holds, desk):
                raise BadInput(
                    f"{name} has an unfinished run that began with other data. Resume it with "
                    f"--out {desk.folder}, or start again with a new --out"
                )
            return desk.folder
    return None


def _has_other_input(file: ScenarioFile, name: str, holds: Path | str | None, desk: Desk) -> bool:
    if not desk.begun or name not in file.parties:
        return False
    try:
        return not desk.began_with(_with_input(file, name, holds))
    except BadInput:  # a resumed party needs its data no more
        return False


def start(
    file: ScenarioFile, name: str, folder: Path, options: PartyOptions
) -> AbstractContextManager[Part]:
    if "seed" in options:
        raise BadInput(NO_SEED)
    check_options(options, PartyOptions)
    desk, holds = Desk(folder, name), options.get("holds")
    refuse_others_data(file, name)
    members = members_of(file)
    public = file.load(only=[])
    with file.located():
        refuse_unaccepted(public)
    if _has_other_input(file, name, holds, desk):
        LOG.warning("%s's data has changed since the run began, and the change is not used", name)
    scenario = public if desk.begun else _with_input(file, name, holds)
    if not desk.begun:
        refuse_too_large(scenario, [name], folder)
    listen = options.get("listen")
    patience = next(p for p in (options.get("patience"), file.patience, PATIENCE) if p is not None)
    with file.located():
        job = Job(
            name=name,
            scenario=scenario,
            members=members,
            key=Path(options.get("key") or _usual_key(file, name)),
            patience=patience,
            keep_secret=options.get("keep_secret", False),
            leave=options.get("leave", False),
            listen=None if listen is None else parse_address(listen),
        )
    return taking_part(job, folder, options.get("progress", no_progress))


def _with_input(file: ScenarioFile, name: str, holds: Path | str | None) -> Scenario:
    entry = file.parties[name]
    role = file.protocol.roles.get(entry.role)
    holding = role is not None and role.holds is not None
    if holds is not None and not holding:
        raise BadInput(f"{name} is given --holds, but role {entry.role!r} holds nothing")
    if holding and holds is None and entry.holds is None:
        raise BadInput(f"{name} has no input; give its file with --holds FILE")
    return file.load(only=[name], files={name: Path(holds)} if holds else None)


def _usual_key(file: ScenarioFile, name: str) -> Path:
    """Beside the party's certificate, beside the scenario, or in the current folder."""
    certificate = str(file.parties[name].certificate)
    places = [file.folder / f"{name}.key", Path(f"{name}.key")]
    if "-----BEGIN" not in certificate:
        places.insert(0, (file.folder / certificate).with_suffix(".key"))
    if (found := next(filter(Path.exists, places), None)) is None:
        raise BadInput(f"{name}'s private key is not here; name it with --key", file=places[0])
    return found
