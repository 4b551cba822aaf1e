"""Audits the real messages of oblivious transfer and of each operation on shared arrays.

python benchmarks/shared_audits.py [EFFORT]
"""

import sys
from pathlib import Path

import whosaw

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from shared.audited import ALONE, DEALT, OPERATIONS, protocol_of, transfer


def row(title, protocol, **options):
    result = whosaw.audit(protocol, effort=float(sys.argv[1]) if sys.argv[1:] else 1, **options)
    replays = sum(observer.effort.replays for observer in result.observers)
    verdicts = ", ".join(f"{observer.name}: {observer.verdict}" for observer in result.observers)
    print(f"| {title} | {replays:,} | {verdicts} |", flush=True)


if __name__ == "__main__":
    print("| Primitive | Replays | Verdicts |\n| --- | --- | --- |")
    row("extension", transfer, real=["ot"])
    row("base transfers", transfer, real=["ot", "base-ot"])
    for name in OPERATIONS:
        row(name, protocol_of(name), roles=ALONE, real=["shared"])
        row(f"{name}, with a dealer", protocol_of(name), roles=DEALT, real=["shared"])
