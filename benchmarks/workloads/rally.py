"""How much two parties send to and fro."""

TRIPS, BLOCKS, BLOCK = 2_000, 32, 4 << 20
MEGABYTES = BLOCKS * BLOCK / 1e6
