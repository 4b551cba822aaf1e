"""Sums over many parties."""

from whosaw_protocols.sums.secure import secure_sum

__all__ = ["secure_sum"]
