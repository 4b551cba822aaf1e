"""Audits slope-one and pearson: python benchmarks/checks/recommenders_audits.py [NAME ...]"""

import sys

import whosaw

SHOPS = {"alice": "shop", "bob": "shop"}
QUERIES = {"users": [1], "items": [1], "queries": []}
TOP = {"users": "shared", "items": [1], "top": {"users": []}, "damping": 0.5}
AUDITS = {
    name + suffix: (name, roles, params, observers)
    for name in ("slope-one", "pearson")
    for suffix, roles, params, observers in [
        ("", SHOPS, QUERIES, ["alice", "bob", "network"]),
        ("-top-shared", SHOPS | {"dee": "dealer"}, TOP, ["alice", "bob", "dee", "network"]),
    ]
}

if __name__ == "__main__":
    for name in sys.argv[1:] or AUDITS:
        protocol, roles, params, observers = AUDITS[name]
        options = {"observers": observers, "accept": ["shared-users"], "effort": 0.25}
        for report in whosaw.audit(protocol, roles=roles, params=params, **options).observers:
            effort = report.effort
            twins = f"twins in {effort.worlds_with_twins} of {effort.worlds} worlds"
            print(f"{name}, {report.name}: {report.verdict}; {twins}, {effort.replays} replays")
