"""What an observer may know: the yardstick against which its view is held."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from whosaw.audit.flat import ten_digits
from whosaw.audit.observers import Observer
from whosaw.audit.replayer import Call, Conditions, Replayer
from whosaw.runtime.domain import Domain
from whosaw.runtime.errors import ProtocolError, WhosawError
from whosaw.runtime.plain import plain
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.world import NETWORK, World


class Allowed:
    def __init__(self, replayer: Replayer, accept: Collection[str]) -> None:
        self._replayer, self._accept = replayer, accept
        self._protocol, self._members = replayer.protocol, replayer.observer.parties
        self._inherited = set(accept) - {d.name for d in self._protocol.disclosures}
        self._params: Any = None
        self._domains: dict[str, Domain] = {}
        self.last_error = ""

    async def __call__(self, world: World) -> Hashable | None:
        """A value that is equal for twins, or None for a world that the specification rejects.

        The observer's own inputs and the parameters are left out: twins never differ in them.
        """
        try:
            known = self.of(world)
            if self._inherited:
                calls = (await self._replayer(world, Conditions(b""), 0)).calls
                known += tuple(self._disclosed(*inner) for inner in _inner_worlds(calls, world))
        except ProtocolError:
            raise
        except Exception as error:  # a division by zero in `ideal` marks an impossible world
            kind = "" if isinstance(error, WhosawError) else f"{type(error).__name__}: "
            self.last_error = f"{kind}{error}"
            return None
        return known

    @property
    def is_specified(self) -> bool:
        return self._protocol.specification is not None

    def of(self, world: World) -> tuple[Hashable, ...]:
        """Public sizes, the observer's outputs, and the protocol's own accepted disclosures."""
        outputs = self._protocol.expected(world)
        sizes = tuple(d.public_size(world.inputs[name]) for name, d in self.domains(world).items())
        learned = tuple(frozen(outputs.get(name)) for name in self._members)
        return sizes, learned, self._disclosed(self._protocol, world)

    def domains(self, world: World) -> dict[str, Domain]:
        """By party. They are made once for each set of parameters, since that can be slow."""
        if world.params is not self._params:
            found = {n: self._protocol.domain(r, world.params) for n, r in world.roles.items()}
            self._params, self._domains = world.params, {n: d for n, d in found.items() if d}
        return self._domains

    def _disclosed(self, protocol: Protocol, world: World) -> Hashable:
        return tuple(
            frozen(disclosure.value(world, learners))
            for disclosure in protocol.disclosures
            if disclosure.name in self._accept
            and (learners := disclosure.learners(world, self._members))
        )


def _inner_worlds(calls: Sequence[Call], outer: World) -> Iterator[tuple[Protocol, World]]:
    """The worlds in which sub-protocols ran, from what each party brought to them."""
    instances: dict[tuple[str, ...], list[Call]] = {}
    for call in calls:
        instances.setdefault((call.step, *call.cast.roles), []).append(call)
    for _, entries in sorted(instances.items()):
        inputs = {call.party: call.value for call in entries if call.value is not None}
        cast = entries[0].cast
        ordered = {name: inputs[name] for name in cast.roles if name in inputs}
        yield entries[0].protocol, replace(cast, inputs=ordered, coin_seeds=outer.coin_seeds)


def frozen(value: Any) -> Hashable:
    """A hashable form in which floats have ten digits."""
    return value if type(value) is int or value is None else _frozen(plain(value))


def _frozen(value: Any) -> Hashable:
    if isinstance(value, list):
        return tuple(map(_frozen, value))
    if isinstance(value, dict):
        return tuple((key, _frozen(value[key])) for key in sorted(value))
    if isinstance(value, float):
        return ten_digits(value) if value == value else "nan"
    leaf: Hashable = value
    return leaf


def leaves(known: Hashable) -> Iterator[Any]:
    if isinstance(known, tuple):
        for item in known:
            yield from leaves(item)
    else:
        yield known


def in_words(
    protocol: Protocol,
    world: World,
    examples: Sequence[World],
    observer: Observer,
    accept: Collection[str],
) -> list[str]:
    """The allowed knowledge, as a reader is told it. The examples show who gets an output."""
    domains = {
        n: d for n, role in world.roles.items() if (d := protocol.domain(role, world.params))
    }
    learners, sized = set[str](), dict[str, None]()
    for example in examples:
        with suppress(Exception):  # a world that the specification rejects
            learners |= {
                n for n, output in protocol.expected(example).items() if output is not None
            }
        for name, value in example.inputs.items():
            domain = protocol.domain(world.roles[name], example.params)
            if (
                domain
                and name not in observer.parties
                and domain.public_size(value) not in (None, ())
            ):
                sized[name] = None
    words = ["the public parameters, and who takes part in which role"]
    words += [f"the size of the input of {', '.join(sized)}"] if sized else []
    words += [f"{party}'s own input" for party in observer.parties if party in domains]
    for party in observer.parties:
        if party in learners:
            words.append(f"{party}'s output under `ideal`{_gist(protocol.specification)}")
    declared = {disclosure.name for disclosure in protocol.disclosures}
    for disclosure in protocol.disclosures:
        if disclosure.name in accept and disclosure.learners(world, observer.parties):
            words.append(f"the accepted disclosure {disclosure.name!r}{_gist(disclosure.function)}")
    if observer.parties != (NETWORK,):
        words += [
            f"a sub-protocol's disclosure {n!r}, if made to it" for n in accept if n not in declared
        ]
    return words


def _gist(function: Any) -> str:
    """A function's meaning in its author's words: its docstring's first line, or its name."""
    text = (function.__doc__ or "").strip().partition("\n")[0].rstrip(".")
    name = getattr(function, "__name__", "").replace("_", " ").strip()
    return f" ({text or name})" if text or " " in name else ""
