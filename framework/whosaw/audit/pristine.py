"""What twin worlds take from a protocol before it meets an input.

Reading or running may leave inputs in its globals and domains, which a cluster would be sent.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from whosaw.audit.allowed import frozen
from whosaw.audit.cases import constants_in, example
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.workers import Cores, Workers
from whosaw.runtime.world import World


@dataclass(frozen=True)
class Pristine:
    protocol: Protocol
    constants: Sequence[int]
    workers: Workers
    """They may be other people's machines, and have the protocol as it was."""

    @classmethod
    def of(cls, protocol: Protocol, workers: Workers) -> "Pristine":
        return cls(protocol, constants_in(protocol), workers.given(protocol))

    @property
    def is_remote(self) -> bool:
        return not isinstance(self.workers, Cores)

    def has_learned(self, outline: World) -> bool:
        """Whether a domain here has come to generate other values than the workers' copy does."""
        task = partial(_generated, self.protocol, outline)
        return self.is_remote and [(0, task())] != list(self.workers(lambda _: task, [0]))


def _generated(protocol: Protocol, outline: World) -> str:
    world = example(protocol, outline, {}, 0) or outline
    facts = []
    for party, value in world.inputs.items():
        if domain := protocol.domain(world.roles[party], world.params):
            facts.append((domain.grid(value).columns, frozen(domain.dump(value))))
    return repr(facts)
