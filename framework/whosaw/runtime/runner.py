"""Runs all of a world's parties in this process, and leaves their transcripts in a folder."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from whosaw.runtime.actor import Actor, Progress, Seeds, no_progress
from whosaw.runtime.engine import play_all
from whosaw.runtime.errors import WhosawError, explaining_shortage
from whosaw.runtime.loading import fingerprint
from whosaw.runtime.memory import MemoryNetwork
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.randomness import derive
from whosaw.runtime.setting import Setting
from whosaw.runtime.transcript.records import VERSION, Header
from whosaw.runtime.transcript.writer import InFlight, Recorder
from whosaw.runtime.world import World


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """A finished run."""

    outputs: dict[str, Any]
    rounds: int
    """The length of the longest chain of messages."""
    messages: int
    bytes: int
    seconds: float
    folder: Path
    protocol: Protocol
    world: World = field(repr=False)

    @property
    def ideal(self) -> dict[str, Any]:
        """What the protocol's `ideal` gives for this run's inputs and coins."""
        return self.protocol.expected(self.world)


def dump_input(protocol: Protocol, world: World, party: str) -> Any:
    domain = protocol.domain(world.roles[party], world.params)
    return None if domain is None else domain.dump(world.inputs[party])


def fixed_seed(number: int) -> bytes:
    return derive(b"fixed seed", str(number))


def with_coins(world: World, master: bytes) -> World:
    """The world with the coins that its parties toss in a run from this seed."""
    seeds = _party_seeds(world, master)
    return replace(world, coin_seeds={name: Seeds.of(s).coins for name, s in seeds.items()})


def _party_seeds(world: World, master: bytes) -> dict[str, bytes]:
    return {name: derive(master, f"party {name}") for name in world.roles}


async def run_world(
    protocol: Protocol,
    world: World,
    setting: Setting,
    folder: Path,
    *,
    seed: int | None = None,
    digests_only: bool = False,
    progress: Progress = no_progress,
) -> Run:
    """Run a checked world. A fixed `seed` is for experiments: whoever guesses it sees all."""
    started, code = time.perf_counter(), fingerprint(protocol)
    master = os.urandom(32) if seed is None else fixed_seed(seed)
    seeds, world = _party_seeds(world, master), with_coins(world, master)
    run_id = derive(master, f"run {code} {setting.roles}")[:16].hex()
    network = MemoryNetwork(world.roles, derive(master, "network"))
    for end in network.ends.values():
        end.mailbox.folder = folder  # the temporary folder may be small, or itself in memory
    recorders: dict[str, Recorder] = {}
    in_flight: InFlight = {}
    with explaining_shortage(), _ending_on_failure(recorders):
        for name, own in seeds.items():
            header = Header(VERSION, run_id, name, setting, code, digests_only, seed is not None)
            held = dump_input(protocol, world, name)
            recorders[name] = Recorder(folder, header, own, held, in_flight=in_flight)
        actors = {
            name: Actor(
                name=name,
                seeds=Seeds.of(seeds[name]),
                transport=network.ends[name],
                journal=recorder,
                progress=progress,
            )
            for name, recorder in recorders.items()
        }
        outputs = await play_all(protocol, world, network, actors)
        for name, output in outputs.items():
            recorders[name].finish(output)
            del recorders[name]
    return Run(
        outputs=outputs,
        rounds=max(actor.rounds for actor in actors.values()),
        messages=sum(actor.messages_sent for actor in actors.values()),
        bytes=sum(actor.bytes_sent for actor in actors.values()),
        seconds=time.perf_counter() - started,
        folder=folder,
        protocol=protocol,
        world=world,
    )


@contextmanager
def _ending_on_failure(unfinished: Mapping[str, Recorder]) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        culprit = error.party if isinstance(error, WhosawError) else None
        for name, recorder in unfinished.items():
            if name == culprit:
                recorder.fail(error)
            else:
                recorder.stop(culprit)
        raise
