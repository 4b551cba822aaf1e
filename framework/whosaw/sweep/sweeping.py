"""`whosaw.sweep`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from whosaw.api.workers import local_workers, workers_of
from whosaw.runtime.actor import Progress, no_progress
from whosaw.runtime.errors import BadInput, unknown
from whosaw.runtime.folder import create_folder
from whosaw.runtime.plain import plain
from whosaw.scenario.document import Document
from whosaw.scenario.reading.splitting import keeping_sheets
from whosaw.scenario.settings import LOG
from whosaw.sweep.plan import Plan, plan_of, plans_of
from whosaw.sweep.results import Sweep
from whosaw.sweep.trials import Trials


def sweep(
    file: Path | str,
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    measure: str | None = None,
    party: str | None = None,
    only: Collection[str] | None = None,
    trials: int | None = None,
    seed: int | None = None,
    real: bool | None = None,
    out: Path | str | None = None,
    workers: int | None = None,
    cluster: Any = None,
    progress: Progress = no_progress,
) -> Sweep:
    """Make the tables of a sweep file, or one table named "sweep" from a scenario file.

    For a scenario, `vary` gives values to settings such as "deal.density", and the last of them
    makes the columns. `measure`, `party`, `trials`, `seed` and `real` override a sweep file's.
    Files are written only if `out` names a new or empty folder. A `cluster`, which is a Dask
    scheduler's address or a client, runs the trials and is sent their data.
    """
    options = {"measure": measure, "party": party, "trials": trials, "seed": seed, "real": real}
    forced = {key: value for key, value in options.items() if value is not None}
    document = Document(Path(file))
    with (
        workers_of(cluster, local_workers(workers)) as chosen,
        document.located(),
        keeping_sheets(),
    ):
        work = Trials(_selected(_plans(document, vary or {}, forced), only))
        result = Sweep(work.tables)
        with nullcontext() if out is None else _saving(result, Path(out)):
            work.run(chosen, progress)
    return result


@contextmanager
def _saving(result: Sweep, folder: Path) -> Iterator[None]:
    """Hours of trials are not lost to a failure or an interruption of the last."""
    create_folder(folder)
    try:
        yield
    except BaseException:
        if any(table.trials.any() for table in result.tables.values()):
            result.save(folder)
            LOG.warning("the trials that finished are in %s", folder)
        raise
    result.save(folder)


def _plans(
    document: Document, vary: Mapping[str, Sequence[Any]], forced: Mapping[str, Any]
) -> list[Plan]:
    file = document.file
    if "tables" in document.data or "protocol" not in document.data:
        if vary:
            raise BadInput("a sweep file says itself what varies; `vary` goes with a scenario")
        return plans_of(document.data, forced, file.parent)
    if "measure" not in forced:
        raise BadInput("this is a scenario, so say what to `measure`, such as mae or bytes")
    lists = [
        (key, plain(list(values) if isinstance(values, range) else values))
        for key, values in vary.items()
    ]
    table = {"scenario": file.name, "down": dict(lists[:-1]), "across": dict(lists[-1:])}
    return [plan_of("sweep", {**table, "title": file.stem, **forced}, file.parent)]


def _selected(plans: list[Plan], only: Collection[str] | None) -> list[Plan]:
    names = [plan.name for plan in plans]
    wanted = [only] if isinstance(only, str) else only or names
    for name in wanted:
        if name not in names:
            raise BadInput(unknown("table", name, names))
    return [plan for plan in plans if plan.name in wanted]
