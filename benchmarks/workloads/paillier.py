"""The values that are encrypted, under keys of 2048 bits."""

import numpy as np

BITS, ENCRYPTIONS, CALLS, DECRYPTIONS, SIDE = 2048, 10_000, 2_000, 300, 200
LARGEST = SIDE * 255 * 15

_random = np.random.default_rng(1)
VALUES = _random.integers(0, 2**32, ENCRYPTIONS)
LEFT, RIGHT = _random.integers(0, 256, (SIDE, SIDE)), _random.integers(0, 16, (SIDE, SIDE))
