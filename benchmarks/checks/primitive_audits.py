"""Audits the real messages of the protocols on Paillier, and of Shamir sharing.

python benchmarks/checks/primitive_audits.py [NAME ...]
"""

import sys
from pathlib import Path

import whosaw

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from encrypted.audited import OPERATIONS, conversion, protocol_of
from encrypted.tools import ROLES, SMALL
from shamir.tools import cast, square

ON_PAILLIER = {"real": ["encrypted"], "roles": ROLES, "params": SMALL}
COALITIONS = [["m0", "m3"], ["m1", "m2"], ["m1", "m2", "m3"]]
AUDITS = {
    **{name: (protocol_of(name), ON_PAILLIER) for name in OPERATIONS},
    "conversion": (conversion, ON_PAILLIER),
    "shamir": (square, {"real": ["shamir"], "roles": cast(5), "coalitions": COALITIONS}),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or AUDITS:
        protocol, options = AUDITS[name]
        for observer in whosaw.audit(protocol, effort=0.25, **options).observers:
            effort = f"{observer.effort.replays:,} replays"
            print(f"{name}, {observer.name}: {observer.verdict} ({effort})", flush=True)
