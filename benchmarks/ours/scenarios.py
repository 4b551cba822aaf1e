"""The steps of `scale.py` that need whosaw or much memory, and so a process of their own."""

import importlib
import json
import pkgutil
from pathlib import Path

import jobs
from harness import timed

import whosaw
from whosaw.audit.allowed import frozen
from whosaw.audit.recorded import Recording
from whosaw.runtime.folder import protocol_of
from whosaw.runtime.transcript.reader import open_transcripts


def _jobs():
    modules = [found.name for found in pkgutil.iter_modules(jobs.__path__) if not found.ispkg]
    return {job.name: job for m in modules for job in importlib.import_module(f"jobs.{m}").JOBS}


def listed():
    return {name: job.large for name, job in _jobs().items()}


def write(name, folder, large):
    return str(_jobs()[name].write(Path(folder), large))


def run(scenario, out):
    figures, result = timed(lambda: whosaw.run(scenario, out=out, seed=1))
    return figures.of(result)


def check(folder):
    """Hold the saved outputs against `ideal`. Returns the header's facts that the driver needs."""
    transcripts = open_transcripts(Path(folder))
    protocol = protocol_of(transcripts[0])
    world = Recording(transcripts, protocol).world
    for party, expected in protocol.expected(world).items():
        saved = json.loads(Path(folder, f"{party}.output.json").read_bytes())
        assert frozen(saved) == frozen(expected), f"{party}'s output differs from `ideal`"
    return {"observer": next(iter(world.inputs), None) or next(iter(world.roles))} | {
        "replayable": not transcripts[0].header.digests_only
    }
