"""A protocol, an observer, and the truth that an audit should arrive at."""

from dataclasses import dataclass

from whosaw import Protocol


@dataclass(frozen=True)
class Specimen:
    name: str
    protocol: Protocol
    observer: tuple[str, ...]
    """Party names, or ("network",) or ("wiretap",)."""
    leaky: bool
    roles: dict[str, str]
    """Each party's role, by its name."""
    params: dict | None = None
