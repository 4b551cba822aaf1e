"""`me`: everything that a protocol's code can do."""

from collections import Counter
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Iterator,
    Mapping,
)
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar, TypeVarTuple

import trio

from whosaw.runtime.actor import Actor, Advance, kind_name
from whosaw.runtime.lines import source_line
from whosaw.runtime.mailbox import Wait
from whosaw.runtime.messages import Message
from whosaw.runtime.randomness import Random
from whosaw.runtime.standins import StandIns
from whosaw.runtime.steps import STEP_OF_ERROR, Request, Step, current_step, step_name
from whosaw.runtime.world import World, parties_in

if TYPE_CHECKING:
    from whosaw.runtime.protocol import Protocol

M = TypeVar("M", bound=Message)
T = TypeVar("T")
Args = TypeVarTuple("Args")


class Finished(Message):
    """Tells a party that serves requests that this one will make no more."""


class Party:
    """One party's handle on a run."""

    __slots__ = ("_actor", "name", "params", "role", "roles")

    def __init__(self, actor: Actor, roles: Mapping[str, str], params: Any) -> None:
        self._actor = actor
        self.name, self.role = actor.name, roles[actor.name]
        self.roles, self.params = roles, params

    def __repr__(self) -> str:
        return f"<{self.role} {self.name}>"

    def parties(self, role: str | None = None) -> list[str]:
        """The names of the parties in a role, or of all, in the scenario's order."""
        return parties_in(self.roles, role)

    def send(self, peer: str, message: Message) -> Coroutine[Any, Any, None]:
        """Send within the current step. This does not wait for the peer to receive."""
        line = source_line(current_step.get().line)
        self._actor.unawaited[line] = "send"
        return self._actor.send(self, peer, message, line)

    def receive(self, peer: str, kind: type[M]) -> Coroutine[Any, Any, M]:
        """The peer's next message in the current step, which must be of this type."""
        line = source_line(current_step.get().line)
        self._actor.unawaited[line] = "receive"
        return self._actor.receive(self, peer, kind, line)

    def receive_any(
        self, peers: Iterable[str], kind: type[M]
    ) -> Coroutine[Any, Any, tuple[str, M]]:
        """The next message from any of the peers, and its sender. The choice is recorded."""
        line = source_line(current_step.get().line)
        self._actor.unawaited[line] = "receive_any"
        return self._actor.receive_any(self, peers, kind, line)

    async def requests(self, kind: type[M]) -> AsyncIterator[tuple[str, M]]:
        """Serve the others until all have finished, in a role that `serves` or as a dealer.

        While a request is handled the current step is the one it was sent in. Each request has
        a `me.random` of its own. Correlated values for two parties come from `common_random`.
        """
        actor, home = self._actor, current_step.get()
        clients = [name for name, role in self.roles.items() if role not in actor.servers]
        made: Counter[tuple[str, str]] = Counter()
        while clients:
            line = source_line(home.line)
            step_id, sender = await actor.choose(Wait(clients, None, kind_name(kind), line))
            frame = actor.take(step_id, sender, line)
            if frame.kind == Finished.__name__ and not frame.step:
                clients.remove(sender)
                continue
            made[sender, frame.step] += 1
            step = Step(frame.step, "", 0, Request(frame.step, made[sender, frame.step], sender))
            current_step.set(step)
            yield sender, actor.open(self, sender, frame, kind, step)
        current_step.set(home)

    def step(self, name: str) -> AbstractContextManager[None]:
        """Scope messages and randomness under a name, which all parties involved must use."""
        parent = current_step.get()
        return self._inside(parent.child(name, source_line(parent.line)), parent)

    async def concurrently(self, jobs: Mapping[str, Callable[[], Awaitable[T]]]) -> dict[str, T]:
        """Run async functions side by side, each as a step of the given name."""
        results: dict[str, T] = {}

        async def run(name: str, step: AbstractContextManager[None]) -> None:
            with step:
                results[name] = await jobs[name]()

        async with trio.open_nursery() as nursery:
            for name in jobs:
                nursery.start_soon(run, name, self.step(name))
        return {name: results[name] for name in jobs}

    @contextmanager
    def _inside(self, step: Step, parent: Step) -> Iterator[None]:
        token = current_step.set(step)
        try:
            self._actor.journal.entered(step.id)
            yield
            self._actor.refuse_unread(step.id)
        except BaseException as error:
            vars(error).setdefault(STEP_OF_ERROR, step.id)
            raise
        finally:
            current_step.reset(token)
            parent.round = max(parent.round, step.round)

    @property
    def step_id(self) -> str:
        """The current step's path with occurrence numbers, the same at every party in it."""
        return current_step.get().id

    @property
    def random(self) -> Random:
        """The current step's private stream, and the only source of randomness."""
        step = current_step.get()
        step.claim(("draw from", "me.random"))
        return self._actor.stream(step)

    def common_random(self, name: str) -> Random:
        """For a server to deal from: the n-th request of every client in a step meets this stream.

        As with `fork`, the same name gives the same stream, from its start.
        """
        step = current_step.get()
        turn = step.request[:2] if step.request else None
        return self._actor.stream_at(step.id).fork(f"#common {turn}").fork(name)

    def coins(self, name: str) -> Random:
        """Randomness that is part of the specification: `world.coins(me.name, name)`."""
        actor = self._actor
        if name not in actor.coins:
            actor.coins[name] = Random(actor.seeds.coins, path="coins").fork(name), Step("", "", 0)
        stream, guard = actor.coins[name]
        guard.claim(("toss the coins", name), advice="give each task coins of its own")
        return stream

    def key_random(self) -> Random:
        """A fresh stream for making one key pair. An audit holds it fixed across replays."""
        step = current_step.get()
        step.claim(("make", "key pairs"))
        step.keys_made += 1
        keys = Random(self._actor.seeds.keys, path="keys")
        return step.scoped(keys.fork(f"{step.id}|{step.keys_made}"))

    def keep_key(self, public_id: str, material: Any) -> None:
        """Record a private key, as plain data, so that audits open what this party could."""
        self._actor.journal.made_key(self.step_id, public_id, material)

    def note(self, label: str, value: Any, *, keep: bool = False) -> None:
        """Add something that this party worked out to the view that an audit examines.

        With `keep`, a real run saves it, as plain data, in the party's secret file for attacks.
        """
        step = current_step.get()
        if keep:
            self._actor.journal.kept(step.id, label, value)
        if self._actor.stand_ins is not None:
            self._actor.journal.noted(step.id, label, value, source_line(step.line))

    async def compute(self, function: Callable[[*Args], T], *args: *Args) -> T:
        """Do heavy work in a thread, so that other tasks and the links stay alive."""
        if not self._actor.threads:
            return function(*args)
        return await trio.to_thread.run_sync(function, *args, abandon_on_cancel=True)

    def progress(self, label: str, total: int) -> AbstractContextManager[Advance]:
        """Show progress: `with me.progress("rows", n) as advance: ... advance(1)`."""
        path = ": ".join(filter(None, (step_name(self.step_id), label)))
        return self._actor.progress(self.name, path, total)

    @property
    def state(self) -> dict[Any, Any]:
        """Where primitives keep what lasts for this party's whole run."""
        return self._actor.state

    @property
    def stand_ins(self) -> StandIns | None:
        """Ideal functionalities for primitives to use, in an audit's replays alone."""
        return self._actor.stand_ins

    def entering(self, protocol: "Protocol", cast: World, value: Any) -> "Party":
        """This party as a sub-protocol sees it. Use `Protocol.call`."""
        self._actor.journal.called(self.step_id, protocol, cast, value)
        return Party(self._actor, cast.roles, cast.params)
