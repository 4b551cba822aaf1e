"""Audit results made up for the page, so that its tests need few real audits."""

from whosaw.audit.results import (
    Audit,
    Exposure,
    Finding,
    ObserverReport,
    Reconstruction,
    Reliability,
    Traffic,
    overall,
)

HOSTILE = (
    "</title></style></svg>\"'><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}\u202e"
)


def finding(observer, about, **changes):
    fields = {
        "kind": "twins",
        "basis": "generated worlds",
        "observer": [observer],
        "about": [about],
        "summary": f"{observer} learns about {about}",
        "message": "Share",
        "sender": about,
        "receiver": observer,
        "field": "value",
        "step": "share",
        "line": "sum.py:3",
        "twins": ({about: [0, 0]}, {about: [0, 1]}),
        "test": "Share.value = 0",
        "reliability": Reliability(pairs=30, first=30, second=0, p_value=1e-8),
    }
    return Finding(**fields | changes)


def score(about, recovered, from_outputs=0, **changes):
    counts = {"guessed": 9, "held": 9, "wrong": 0, "from_outputs": from_outputs}
    return Reconstruction(
        **{"attack": "peek", **counts, **changes}, about=about, recovered=recovered
    )


def observer(name, verdict="nothing-found", **changes):
    return ObserverReport(parties=[name], verdict=verdict, **{"allowed": ["its own"]} | changes)


def sent(step, sender, receiver, message="Share", count=1, round=1):
    names = {"step": step, "sender": sender, "receiver": receiver, "message": message}
    return Traffic(**names, count=count, bytes=20 * count, first_round=round, last_round=round)


def audit(parties, observers, **changes):
    fields = {"protocol": "sum", "seed": 0, "about": None, "must_not_collude": [], "seconds": 1.0}
    fields |= {"roles": dict.fromkeys(parties, "site"), "holders": list(parties)}
    return Audit(verdict=overall(observers), observers=observers, **fields | changes)


def crowd():
    """Fifty parties, of which thirty leak, and over a million messages."""
    names = [f"site{number}" for number in range(1, 51)]
    steps = ["keys", "share", "train/fit/compare", "train/fit/divide", "open"]
    traffic = [
        sent(step, a, b, count=100, round=number)
        for number, step in enumerate(steps, 1)
        for a in names
        for b in names
        if a != b
    ]
    observers = [
        observer(
            name,
            "leak" if place < 30 else "nothing-found",
            findings=[finding(name, names[(place + 1) % 50])] * (place < 30),
            exposure=[
                Exposure(step=step, sender=sender, message="Share", field="value", clear=100)
                for step in steps
                for sender in names
            ],
        )
        for place, name in enumerate(names)
    ]
    return audit(names, [*observers, observer("network")], traffic=traffic)


def hostile():
    """Markup in every place where a scenario, a protocol or data can put text."""
    x, y = HOSTILE, f"{HOSTILE}2"
    texts = dict.fromkeys(["message", "field", "step", "line", "test", "reproduce"], x)
    report = observer(
        x,
        "leak",
        allowed=[f"`{x}` {x}"],
        reason=x,
        findings=[finding(x, y, **texts, twins=({y: {x: [x]}}, {y: {x: [y]}}), params={x: x})],
        exposure=[Exposure(step=x, sender=y, message=x, field=x, clear=1)],
        reconstructions=[score(y, 5, attack=x, aim=x, guesses={x: x})],
        trusted=[x],
        never_varied=[x],
        notes=[x],
    )
    return audit(
        [x, y],
        [report],
        protocol=x,
        about=y,
        roles={x: x, y: y},
        must_not_collude=[[x, y]],
        traffic=[sent(x, y, x, x)],
        unrecorded=[y],
    )
