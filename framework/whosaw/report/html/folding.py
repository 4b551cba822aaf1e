"""Gathers parties and steps into few enough groups to read, however large the run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from whosaw.audit.results import Audit, Finding

MOST_FINDINGS = 24
_MOST_NAMED, _MOST_ROLES = 4, 3


@dataclass(frozen=True)
class Group:
    """A column of the grid, or a lane of the diagram."""

    parties: tuple[str, ...]
    role: str

    @property
    def name(self) -> str:
        return self.parties[0] if len(self.parties) == 1 else f"{len(self.parties):,} parties"


def grouped(roles: Mapping[str, str], notable: Iterable[str], most: int) -> list[Group]:
    """Each party alone if they fit. Otherwise the first few notable ones, and the rest by role."""
    named = [name for name in dict.fromkeys(notable) if name in roles][:_MOST_NAMED]
    kept = list(dict.fromkeys(r for name, r in roles.items() if name not in named))[:_MOST_ROLES]
    members: dict[tuple[str, str], list[str]] = {}
    for name, role in roles.items():
        alone = len(roles) <= most or name in named
        key = (name, role) if alone else ("", role if role in kept else "other roles")
        members.setdefault(key, []).append(name)
    groups = [Group(tuple(parties), role) for (_, role), parties in members.items()]
    return sorted(groups, key=lambda group: len(group.parties) > 1)


def chosen_findings(audit: Audit) -> list[Finding]:
    """If there are too many, every leaking field gets a place before any gets a second."""
    findings = [(o.assumed_apart, finding) for o in audit.observers for finding in o.findings]
    seen: dict[tuple[bool, str, str, str], int] = {}
    ranks = []
    for place, (apart, finding) in enumerate(findings):
        key = apart, finding.step, finding.message, finding.field
        seen[key] = seen.get(key, 0) + 1
        ranks.append((apart, seen[key], place))
    best = sorted((apart, place) for apart, _, place in sorted(ranks)[:MOST_FINDINGS])
    return [findings[place][1] for _, place in best]


def notes_of(audit: Audit) -> dict[str, list[str]]:
    """Each note once, with the observers that it is about."""
    notes: dict[str, list[str]] = {}
    for report in audit.observers:
        for note in report.notes:
            notes.setdefault(note, []).append(report.name)
    return notes


def cut(step: str, depth: int | None) -> str:
    return "/".join(step.split("/")[:depth])


def listed(names: Iterable[str], most: int = 4) -> str:
    """As in "ann, bob and 7 more"."""
    words: Sequence[str] = list(dict.fromkeys(names))
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
