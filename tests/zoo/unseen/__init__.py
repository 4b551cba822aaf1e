"""Protocols written without sight of the audit's checks, to measure it on first contact."""

from zoo.unseen import aggregation, channels, elections, linkage, sharing, two_party

SPECIMENS = [
    specimen
    for theme in (aggregation, channels, elections, linkage, sharing, two_party)
    for specimen in theme.SPECIMENS
]
