"""What an audit reports. It all converts to JSON, and holds no real private value unless asked."""

from typing import Any, Literal

import msgspec

Verdict = Literal["leak", "nothing-found", "determined", "inconclusive"]
_GRAVEST_FIRST: tuple[Verdict, ...] = ("leak", "inconclusive", "determined", "nothing-found")


class Reliability(msgspec.Struct, frozen=True, kw_only=True):
    """How a test fared on seeds that had no part in choosing it."""

    pairs: int
    first: int
    second: int
    """For how many of the pairs it held in the first twin, and in the second."""
    p_value: float


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    kind: Literal["twins", "short-mask", "output", "verbatim", "ciphertext"]
    basis: Literal["generated worlds", "this run"]
    observer: list[str]
    about: list[str]
    summary: str
    message: str
    sender: str
    receiver: str
    field: str
    step: str
    line: str
    twins: tuple[dict[str, Any], dict[str, Any]] | None = None
    """Two generated sets of inputs that the observer should not be able to tell apart."""
    params: dict[str, Any] | None = None
    test: str = ""
    reliability: Reliability | None = None
    reproduce: str = ""


class Exposure(msgspec.Struct, kw_only=True):
    """Counts of the values that an observer got in one field."""

    step: str
    sender: str
    message: str
    field: str
    clear: int = 0
    decryptable: int = 0
    sealed: int = 0


class Traffic(msgspec.Struct, kw_only=True, gc=False):
    """All the messages of one type from one party to another, in every occurrence of a step."""

    step: str
    sender: str
    receiver: str
    message: str
    count: int = 0
    bytes: int = 0
    first_round: int
    last_round: int


class Reconstruction(msgspec.Struct, frozen=True, kw_only=True):
    """An attack's guesses from the recorded view, scored against the truth where it is at hand."""

    attack: str
    about: str
    guessed: int
    held: int | None
    """How many of the cells that it guessed at hold a value."""
    recovered: int | None
    wrong: int | None
    from_outputs: int | None
    """How many of those values the same attack gets from the allowed knowledge alone."""
    aim: str = ""
    """The first line of the attack's docstring."""
    guesses: dict[str, Any] | None = None


class Effort(msgspec.Struct, kw_only=True):
    worlds: int = 0
    worlds_with_twins: int = 0
    twins: int = 0
    replays: int = 0
    positions: int = 0


class ObserverReport(msgspec.Struct, kw_only=True):
    parties: list[str]
    verdict: Verdict
    allowed: list[str]
    findings: list[Finding] = []
    reason: str = ""
    """Why the verdict is "determined" or "inconclusive", and what to try."""
    assumed_apart: bool = False
    """A dealer with a party. Their collusion is assumed away, and sets no overall verdict."""
    exposure: list[Exposure] = []
    reconstructions: list[Reconstruction] = []
    effort: Effort = msgspec.field(default_factory=Effort)
    trusted: list[str] = []
    """Primitives that ran as ideal stand-ins."""
    never_varied: list[str] = []
    notes: list[str] = []

    @property
    def name(self) -> str:
        return " + ".join(self.parties)


class Audit(msgspec.Struct, kw_only=True):
    verdict: Verdict
    protocol: str
    seed: int
    about: str | None
    observers: list[ObserverReport]
    must_not_collude: list[list[str]]
    """The smallest of the audited groups that learn too much."""
    seconds: float
    roles: dict[str, str] = {}
    holders: list[str] = []
    """The parties that hold an input."""
    traffic: list[Traffic] | None = None
    """What the transcripts at hand show, in order of first round. None if there was no run."""
    unrecorded: list[str] = []
    """Parties whose transcripts were not at hand, so that traffic among them is missing."""

    def __getitem__(self, parties: str | tuple[str, ...]) -> ObserverReport:
        """One observer's report: `audit["bob"]`, `audit["bob", "di"]` or `audit["network"]`."""
        wanted = {parties} if isinstance(parties, str) else set(parties)
        for observer in self.observers:
            if set(observer.parties) == wanted:
                return observer
        raise KeyError(parties)

    @property
    def findings(self) -> list[Finding]:
        return [finding for observer in self.observers for finding in observer.findings]

    @property
    def exit_status(self) -> int:
        return {"leak": 1, "inconclusive": 4}.get(self.verdict, 0)


def overall(observers: list[ObserverReport]) -> Verdict:
    verdicts = {observer.verdict for observer in observers if not observer.assumed_apart}
    return min(verdicts, key=_GRAVEST_FIRST.index, default="nothing-found")


def smallest_leaking(observers: list[ObserverReport], parties: list[str]) -> list[list[str]]:
    leaking = [o.parties for o in observers if o.verdict == "leak" and o.parties[0] in parties]
    smallest = [group for group in leaking if not any(set(other) < set(group) for other in leaking)]
    return sorted(smallest, key=lambda group: (len(group), [*map(parties.index, group)]))
