"""Audits the real messages of each form of set intersection: sets_audits.py [EFFORT]"""

import sys
from pathlib import Path

import whosaw

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from sets.audited import AUDITS

if __name__ == "__main__":
    effort = float(sys.argv[1]) if sys.argv[1:] else 1
    print("| Primitive | Replays | Verdicts |\n| --- | --- | --- |")
    for title, (protocol, roles, real) in AUDITS.items():
        found = whosaw.audit(protocol, roles=roles, real=real, effort=effort).observers
        verdicts = ", ".join(f"{each.name}: {each.verdict}" for each in found)
        print(
            f"| {title} | {sum(each.effort.replays for each in found):,} | {verdicts} |", flush=True
        )
