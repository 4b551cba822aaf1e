"""Oblivious transfer: 128 public-key transfers, extended to any number with AES."""

from whosaw.primitives.ot.session import ObliviousTransfer, oblivious_transfer

__all__ = ["ObliviousTransfer", "oblivious_transfer"]
