"""A network with latency, bandwidth, disorder and faults, for a run on trio's mock clock."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import msgspec
import trio.testing

from whosaw.runtime.errors import BadInput
from whosaw.runtime.mailbox import Frame
from whosaw.runtime.memory import MemoryNetwork
from whosaw.runtime.party import Finished
from whosaw.runtime.randomness import Random
from whosaw.testing._faults import Corrupt, Delay, Drop, Plan


@dataclass(frozen=True)
class Links:
    latency: float = 0
    """Seconds, one way."""
    bandwidth: float | None = None
    """Bits a second that each party can send, and as many that it can receive."""
    disorder: int = 0
    """Picks one schedule of arbitrary delays. 0 adds none."""

    def __post_init__(self) -> None:
        if not 0 <= self.latency < float("inf"):
            raise BadInput("latency is a finite number of seconds, from 0 up")
        if self.bandwidth is not None and not self.bandwidth > 0:
            raise BadInput("bandwidth is a number of bits a second, above 0")


class SimulatedNetwork(MemoryNetwork):
    """Takes up frames only when every task is idle, and then in a fixed order.

    So the message that a fault strikes, and every delay, is the same however trio schedules.
    """

    def __init__(self, names: Iterable[str], seed: bytes, links: Links, plan: Plan) -> None:
        seed += str(links.disorder).encode()
        super().__init__(names, seed)
        self._links, self._plan, self._disorder = links, plan, Random(seed).fork("delays")
        self._rank = {name: rank for rank, name in enumerate(self.ends)}
        self._posted: list[tuple[str, str, Frame]] = []
        self._travelling: list[tuple[float, int, str, str, Frame]] = []
        self._serial = count()
        self._busy_until: dict[tuple[str, ...], float] = defaultdict(float)

    def carry(self, sender: str, peer: str, frame: Frame) -> None:
        self._posted.append((sender, peer, frame))
        self.stir()

    @property
    def in_flight(self) -> int:
        return len(self._posted) + len(self._travelling)

    def settle(self) -> bool:
        now, rank = trio.current_time(), self._rank
        self._posted.sort(key=lambda p: (rank[p[0]], rank[p[1]], _is_last(p[2]), p[2].step))
        for post in self._posted:
            self._dispatch(now, *post)
        self._posted.clear()
        arrived = False
        while self._travelling and self._travelling[0][0] <= now:
            self.deliver(*heapq.heappop(self._travelling)[2:])
            arrived = True
        return arrived or super().settle()

    async def pause(self, until: float | None = None) -> None:
        if trio.to_thread.current_default_thread_limiter().borrowed_tokens:
            # Simulated time stands still while a protocol's own thread works.
            await trio.testing.wait_all_tasks_blocked(0.001)
        else:
            await super().pause(self._travelling[0][0] if self._travelling else None)

    def _dispatch(self, now: float, sender: str, peer: str, frame: Frame) -> None:
        faults = self._plan.on_message(sender, peer, frame)
        arrival = now if sender == peer else self._transmit(now, sender, peer, frame)
        if self._links.disorder:
            # Some parties are slow throughout, and any one message may be slower still.
            arrival += (
                10.0 ** self._disorder.fork(sender).integers(-3, 2) * self._disorder.uniform()
            )
            arrival += 1000 * (self._disorder.below(8) == 0)
        for fault in faults:
            if isinstance(fault, Drop):
                return
            if isinstance(fault, Delay):
                arrival += fault.seconds
            elif isinstance(fault, Corrupt):
                frame = msgspec.structs.replace(frame, payload=fault.apply(frame.payload))
        busy, link, channel = (
            self._busy_until,
            ("link", sender, peer),
            ("", sender, peer, frame.step),
        )
        arrival = busy[channel] = max(arrival, busy[link if _is_last(frame) else channel])
        busy[link] = max(arrival, busy[link])
        heapq.heappush(self._travelling, (arrival, next(self._serial), sender, peer, frame))

    def _transmit(self, now: float, sender: str, peer: str, frame: Frame) -> float:
        """When the last bit arrives, having queued for the sender's link and the receiver's."""
        latency, bandwidth, busy = self._links.latency, self._links.bandwidth, self._busy_until
        if bandwidth is None:
            return now + latency
        duration = 8 * len(frame.payload) / bandwidth
        start = max(now, busy["from", sender])
        busy["from", sender] = start + duration
        busy["to", peer] = max(start + latency, busy["to", peer]) + duration
        return busy["to", peer]


def _is_last(frame: Frame) -> bool:
    """A party's word to a server that it has finished overtakes nothing, as on a real link."""
    return frame.kind == Finished.__name__ and not frame.step
