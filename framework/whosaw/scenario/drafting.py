"""Writes a scenario file around a sample, and says what it makes public."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whosaw.runtime.errors import BadInput
from whosaw.runtime.loading import load_protocol, names_a_file
from whosaw.runtime.params import parse_params
from whosaw.runtime.world import World
from whosaw.scenario.sample import Draft, Sample
from whosaw.scenario.scenario import Scenario, party_names

_WIDTH = 100
_SHORTEST_RANGE = 10


@dataclass(frozen=True)
class Drafted:
    """A checked scenario in which every party that holds something holds the sample."""

    scenario: Scenario
    draft: Draft
    sample: Sample

    def public(self) -> Iterator[str]:
        """What the other parties would learn of the sample from this scenario alone."""
        yield from (f"{name}: {what}" for name, what in self.draft.reveals.items())
        world, protocol = self.scenario.world, self.scenario.protocol
        for role, party in {world.roles[name]: name for name in world.inputs}.items():
            domain = protocol.domain(role, world.params)
            if domain and (size := domain.public_size(world.inputs[party])) not in (None, ()):
                yield f"the size of each {role}'s input: {size} for the sample"

    def lines(self, public: Sequence[str]) -> Iterator[str]:
        scenario, draft = self.scenario, self.draft
        yield from _comment("Every party sees all of this file but `holds`. What becomes public:")
        for fact in public or ["nothing of the sample"]:
            yield from _comment(f"- {fact}")
        yield f"protocol = {_value(scenario.reference)}"
        yield from ["", "[params]"] * bool(draft.params)
        for name, value in draft.params.items():
            yield from _comment(draft.advice.get(name, ""))
            yield from _entries(_key(name), value)
        holds = {"file": str(self.sample.file.absolute()), **self.sample.options}
        for party, role in scenario.world.roles.items():
            yield ""
            if scenario.protocol.roles[role].most > scenario.protocol.roles[role].fewest:
                yield from _comment(f"Add a table like this for each further {role}.")
            yield from (f"[parties.{_key(party)}]", f"role = {_value(role)}")
            if party in scenario.world.inputs:
                yield from _entries("holds", holds)
        if names := [disclosure.name for disclosure in scenario.unaccepted()]:
            yield from ("", "[privacy]", f"# Once all parties agree: accept = {_value(names)}")
            yield "accept = []"


def draft_scenario(
    reference: str, file: Path, options: Mapping[str, Any], label: str | None = None
) -> Drafted:
    protocol, sample = load_protocol(reference), Sample(file, options, label)
    draft = protocol.drafter(sample) if protocol.drafter else Draft()
    try:
        params = parse_params(protocol.params_type, draft.params)
    except BadInput as error:
        lacking = "" if protocol.drafter else " (it declares no `@protocol.drafts`)"
        raise BadInput(f"cannot draft {protocol.name}{lacking}: {error.cause}") from None
    roles, inputs = dict[str, str](), dict[str, Any]()
    for role in protocol.roles.values():
        names = party_names(role.name, role.fewest)
        roles |= dict.fromkeys(names, role.name)
        if (domain := role.domain(params)) is not None:
            value = sample.read(domain) if sample.value is None or inputs else sample.value
            inputs |= dict.fromkeys(names, value)
    if names_a_file(reference):  # the draft may be saved anywhere
        reference = str(Path(reference).absolute())
    world = protocol.check_world(World(roles=roles, inputs=inputs, params=params))
    return Drafted(Scenario(protocol=protocol, world=world, reference=reference), draft, sample)


def _comment(text: str) -> list[str]:
    return textwrap.wrap(_escaped(text), _WIDTH, initial_indent="# ", subsequent_indent="# ")


def _entries(key: str, value: Any) -> Iterator[str]:
    """A table has a line for each entry, and a long list as many lines as it needs."""
    if isinstance(value, Mapping):
        given = ((name, part) for name, part in value.items() if part != "")
        yield from (f"{key}.{_key(name)} = {_value(part)}" for name, part in given)
    elif _is_range(value):
        yield f"{key} = {{ from = {value[0]}, to = {value[-1]} }}"
    elif len(line := f"{key} = {_value(value)}") <= _WIDTH or not isinstance(value, list | tuple):
        yield line
    else:
        yield from (f"{key} = [", *(f"    {_value(part)}," for part in value), "]")


def _is_range(value: Any) -> bool:
    return (
        isinstance(value, list | tuple)
        and len(value) >= _SHORTEST_RANGE
        and type(value[0]) is int
        and list(value) == list(range(value[0], value[0] + len(value)))
    )


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: Any) -> str:
    """TOML. The standard library only reads it, and no writer places comments."""
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{_key(k)} = {_value(v)}' for k, v in value.items())} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < 1 << 63):
        return str(value).lower()
    return '"' + _escaped(re.sub(r'["\\]', r"\\\g<0>", str(value))) + '"'


def _escaped(text: str) -> str:
    return "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in text)
