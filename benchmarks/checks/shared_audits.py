"""Audits the real messages of oblivious transfer and of each operation on shared arrays.

python benchmarks/checks/shared_audits.py [NAME ...]
"""

import sys
from pathlib import Path

import whosaw

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from shared.audited import ALONE, DEALT, OPERATIONS, protocol_of, transfer

AUDITS = {
    "extension": (transfer, {"real": ["ot"]}),
    "base-transfers": (transfer, {"real": ["ot", "base-ot"]}),
    **{
        name + suffix: (protocol_of(name), {"real": ["shared"], "roles": roles})
        for name in OPERATIONS
        for suffix, roles in (("", ALONE), ("-dealt", DEALT))
    },
}

if __name__ == "__main__":
    for name in sys.argv[1:] or AUDITS:
        protocol, options = AUDITS[name]
        observers = whosaw.audit(protocol, effort=0.25, **options).observers
        replays = sum(observer.effort.replays for observer in observers)
        verdicts = ", ".join(f"{observer.name}: {observer.verdict}" for observer in observers)
        print(f"{name}, {replays:,} replays: {verdicts}", flush=True)
