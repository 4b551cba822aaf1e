"""The peers' sides, which run under the Python that WHOSAW_PEERS names and check their results."""
