"""Shamir's secret sharing among many parties, with products as in Gennaro, Rabin and Rabin (1998).

A value is f(0) for a random polynomial f of degree t, and the i-th member holds f(i). Any t members
learn nothing, and any t + 1 know everything. Products of shares lie on a polynomial of degree 2t,
so 2t + 1 members share theirs afresh, and everybody interpolates the pieces that it gets.
"""

from whosaw.primitives.shamir._array import ShamirShared
from whosaw.primitives.shamir._scheme import Shamir

__all__ = ["Shamir", "ShamirShared"]
