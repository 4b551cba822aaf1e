"""Runs a world with no files and no threads, for audits and tests that need thousands of runs."""

from collections.abc import Mapping
from typing import Any

from whosaw.runtime.actor import Actor, Seeds
from whosaw.runtime.engine import play_all
from whosaw.runtime.journal import Journal
from whosaw.runtime.memory import MemoryNetwork
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.randomness import Tap
from whosaw.runtime.standins import StandIns
from whosaw.runtime.world import World

_DEAF = Journal()


class Simulation:
    """One run, ready to start. Each party's coins are the world's, whatever its seeds say."""

    def __init__(
        self,
        protocol: Protocol,
        world: World,
        seeds: Mapping[str, Seeds],
        *,
        network: MemoryNetwork,
        stand_ins: StandIns | None = None,
        journals: Mapping[str, Journal] | None = None,
        tap: Tap | None = None,
    ) -> None:
        self._protocol, self._world, self._network = protocol, world, network
        self.actors = {
            name: Actor(
                name=name,
                seeds=Seeds(seeds[name].draws, seeds[name].keys, world.coin_seed(name)),
                transport=network.ends[name],
                journal=(journals or {}).get(name, _DEAF),
                stand_ins=stand_ins,
                tap=tap,
                threads=False,
            )
            for name in world.roles
        }

    async def outputs(self) -> dict[str, Any]:
        return await play_all(self._protocol, self._world, self._network, self.actors)
