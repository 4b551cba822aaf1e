"""Who takes part, who is linked to whom, and how two parties' terms differ."""

from collections.abc import Mapping

from whosaw.network.signals import Member

Members = Mapping[str, Member]
"""In the scenario's order."""

BEHIND = (
    "{peer} knows of events that this party's log lacks, as after restoring a backup. To go on "
    "could reuse randomness: start on the latest folder, or start every party on a new one"
)

_MOST_DIFFERENCES = 8


def peers_of(name: str, members: Members) -> list[str]:
    """Two parties are linked if either has an address."""
    return [
        p for p, other in members.items() if p != name and (other.address or members[name].address)
    ]


def dials(name: str, peer: str, members: Members) -> bool:
    """Of two parties that both listen, the later in the scenario dials."""
    if members[name].address and members[peer].address:
        return next(party for party in members if party in (name, peer)) == peer
    return members[peer].address is not None


def convener(members: Members) -> str | None:
    """The party that names the run and watches for deadlock. It is linked to all, and stays."""
    return next((name for name, m in members.items() if m.address and not m.offline), None)


def address_text(address: tuple[str, int]) -> str:
    host, port = address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def differences(here: Mapping[str, str], there: Mapping[str, str], where: str) -> str:
    """In words, or empty. A term that one side lacks follows from another that differs."""
    found = [
        f"{term} is {value} here and {there[term]} {where}"
        for term, value in here.items()
        if there.get(term, value) != value
    ]
    rest = len(found) - _MOST_DIFFERENCES
    return "; ".join(found[:_MOST_DIFFERENCES] + [f"and {rest} more"] * (rest > 0))
