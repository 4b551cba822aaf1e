"""Every written-out specimen. "NAME, repaired" is the sound twin of the leaky "NAME"."""

from zoo import arithmetic, deposits, encryption, masks

SPECIMENS = [*deposits.SPECIMENS, *masks.SPECIMENS, *arithmetic.SPECIMENS, *encryption.SPECIMENS]
