"""What a party's share of a job takes, as its protocol estimates it."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Cost:
    """Bytes. Estimate low: a job is refused when the machine has less than this."""

    memory: float = 0
    """What the party needs at its peak, beyond its input."""
    received: float = 0
    """The messages that it gets, all of which go into its transcript."""
