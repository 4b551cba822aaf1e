"""The table of whosaw beside its peers: what is compared with what."""

import math
import os
from collections.abc import Iterator
from functools import cache, partial

from cells import ALL, cells_of
from children import timed_inside
from harness import Figures
from table import Row, Table

Side = tuple[object, ...]
"""A function's name, and its arguments."""


def _paillier(decrypting: bool) -> dict[str, Side]:
    names = "phe", "pypaillier", "sf-heu"
    return {name: ("peers.on_paillier:singly", name, decrypting) for name in names}


def _arrays(title: str, job: str) -> dict[str, tuple[dict[str, Side], dict[str, Side]]]:
    tuned = {"SPU Cheetah, tuned": ("peers.on_spu:shared", job, "CHEETAH", True)}
    return {
        f"{title}, no dealer": (
            {"whosaw": ("ours.runs:shared", job, False)},
            {
                "MPyC, three parties": ("peers.on_mpyc:shared", job),
                "SPU Cheetah": ("peers.on_spu:shared", job, "CHEETAH"),
                **({} if job == "compare" else tuned),
            },
        ),
        f"{title}, with a dealer": (
            {"whosaw": ("ours.runs:shared", job, True)},
            {"SPU with a dealer": ("peers.on_spu:shared", job, "SEMI2K")},
        ),
    }


WORKLOADS: dict[str, tuple[dict[str, Side], dict[str, Side]]] = {
    "Paillier 2048, encrypt one value": (
        {
            f"whosaw, {who}, {how}": ("ours.paillier:encrypt", owner, singly)
            for who, owner in (("key's owner", True), ("public key", False))
            for how, singly in (("in an array", False), ("one a call", True))
        },
        _paillier(False),
    ),
    "Paillier 2048, decrypt one value": (
        {
            "whosaw, bounded, in an array": ("ours.paillier:decrypt", True, False),
            "whosaw, bounded, one a call": ("ours.paillier:decrypt", True, True),
            "whosaw, of any size": ("ours.paillier:decrypt", False, False),
        },
        _paillier(True),
    ),
    "Paillier 2048, encrypt 200×200, multiply, decrypt": (
        {"whosaw": ("ours.paillier:product",)},
        {f"pypaillier, packed {n} by hand": ("peers.on_paillier:product", n) for n in (50, 100)},
    ),
    **_arrays("10,000 comparisons of 32 bits", "compare"),
    **_arrays("200×400 by 400×200, 8 bits", "product"),
    "200×400 by 400×200, 8 bits, three parties": (
        {"whosaw, Shamir": ("ours.runs:shamir",)},
        {"MPyC, three parties": ("peers.on_mpyc:shared", "product")},
    ),
    **_arrays("200×400 by 400×200, 32 bits", "wide product"),
    "Intersection of 50,000 and 50,000": (
        {"whosaw": ("ours.runs:intersection",)},
        {
            "openmined-psi": ("peers.on_openmined:intersection",),
            **{f"SPU {n}": ("peers.on_spu:intersection", n) for n in ("ECDH", "KKRT", "RR22")},
        },
    ),
    "Apriori on 5,000 × 20, pruned": (
        {"whosaw, no dealer": ("ours.runs:mining",)},
        {
            "MPyC, three parties": ("peers.on_mpyc:mining",),
            "SPU with a dealer": ("peers.on_spu:mining", "SEMI2K"),
            "SPU Cheetah": ("peers.on_spu:mining", "CHEETAH"),
        },
    ),
    "Slope One on 150 × 300, 700 queries": (
        {"whosaw, no dealer": ("ours.runs:predictions",)},
        {"MPyC, three parties": ("peers.on_mpyc:predictions",)},
    ),
    "A round trip": (
        {"whosaw, one process": ("ours.rally:in_one_process",)},
        {"MPyC, plain TCP": ("peers.on_mpyc:over_tcp",)},
    ),
    "A round trip over TLS": (
        {"whosaw": ("ours.rally:over_tls", False)},
        {"MPyC": ("peers.on_mpyc:over_tls", False)},
    ),
    "A megabyte over TLS": (
        {"whosaw": ("ours.rally:over_tls", True)},
        {"MPyC": ("peers.on_mpyc:over_tls", True)},
    ),
}


@cache
def _peer(*side: object) -> Figures:
    return timed_inside(*side, python=os.environ["WHOSAW_PEERS"])


def _verdict(ratio: float) -> str:
    """Rounded down, so that a miss never reads as 2."""
    scale = 100 if ratio < 2 else 10 if ratio < 10 else 1
    return f"**{math.floor(ratio * scale) / scale:g}×**" + " miss" * (ratio < 2)


def _rows(ours: dict[str, Side], others: dict[str, Side]) -> Iterator[Row]:
    """Without the peers, whosaw's rows stand alone."""
    peers = {name: _peer(*side) for name, side in others.items() if os.environ.get("WHOSAW_PEERS")}
    for name, side in ours.items():
        figures = timed_inside(*side)
        ratio = min((peer.cpu / figures.cpu for peer in peers.values()), default=None)
        verdict = "–" if ratio is None else _verdict(ratio)
        yield [name, *cells_of(figures), verdict]
    for name, figures in peers.items():
        yield [name, *cells_of(figures), ""]


TABLE = Table(
    "peers",
    ["Workload", "System", *ALL, "Over the fastest peer"],
    {title: partial(_rows, *sides) for title, sides in WORKLOADS.items()},
)
