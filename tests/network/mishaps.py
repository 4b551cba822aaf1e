"""One run with a party killed or a link cut at a random point, held to the right result."""

import json
import random
import time
from contextlib import ExitStack

import whosaw
from network.rig import Deployment, Relay, outputs, wait_until

KINDS = ("kill", "kill at a time", "kill twice", "kill all", "kill for long", "cut", "cut silently")


def _braid(chance):
    values = {name: chance.randrange(10**6) for name in ("ann", "bob", "cy")}
    params = {"rounds": 4, "ballast": chance.choice([0, 1000, 300_000])}
    parties = {**values, "cy": {"data": values["cy"], "address": None}}
    return "braid", parties, {"params": params}, dict.fromkeys(values, 24 * sum(values.values()))


def _heavy(chance):
    """Enough bytes that the files between party and courier give space back on the way."""
    values = {name: chance.randrange(10**6) for name in ("ann", "bob")}
    params = {"rounds": 4, "ballast": 4_000_000}
    return "braid", values, {"params": params}, dict.fromkeys(values, 24 * sum(values.values()))


def _mining(chance):
    """A shipped protocol with oblivious transfer, or with a dealer who serves requests."""
    items = ["a", "b", "c", "d", "e"]
    baskets = [chance.sample(items, chance.randint(1, 4)) for _ in range(40)]
    params = {"items": items, "min_support": 0.2, "min_confidence": 0.5, "prune": True}
    data = "\n".join(map(",".join, baskets))
    parties = {"c1": {"role": "cloud"}, "c2": {"role": "cloud"}}
    parties |= {"ann": {"role": "owner", "data": data, "address": None}}
    parties |= {"dee": {"role": "dealer"}} if chance.random() < 0.5 else {}
    roles = {name: entry["role"] for name, entry in parties.items()}
    ideal = whosaw.run("association-rules", {"ann": baskets}, roles=roles, params=params)
    right = {n: json.loads((ideal.folder / f"{n}.output.json").read_text()) for n in parties}
    settings = {"params": params, "privacy": {"accept": ["search-shape"]}}
    return "association-rules", parties, settings, right


JOBS = {"braid": _braid, "heavy": _heavy, "mining": _mining}


def survive(folder, seed, kind, job):
    """Raise unless the run ends rightly. Returns whether the mishap struck before its end."""
    chance = random.Random(seed)
    protocol, parties, settings, right = JOBS[job](chance)
    with Deployment(folder, protocol, parties, **settings) as rig:
        struck = (_cut if kind.startswith("cut") else _kill)(rig, chance, kind, right)
    assert whosaw.verify(*(folder / name for name in parties)).absent == []
    assert not [*folder.glob("*/*.secret")]
    return struck


def _cut(rig, chance, kind, right):
    first = next(iter(rig.parties))
    ballast = rig.settings["params"].get("ballast", 100)
    cut_at, silently = (
        chance.randrange(1, 20_000 + 22 * (len(rig.parties) - 1) * ballast),
        kind == "cut silently",
    )
    with ExitStack() as stack:
        relay = Relay(rig.parties[first]["address"], cut_at=cut_at, silently=silently)
        stack.enter_context(relay)
        options = {first: ["--listen", relay.inner]}
        running = {n: rig.start(n, "--patience", 20, *options.get(n, ())) for n in rig.parties}
        assert outputs(running) == right
    return relay.cut


def _kill(rig, chance, kind, right):
    names, struck = list(rig.parties), False
    patience = ["--patience", 4 if kind == "kill for long" else 40]
    running = rig.start_all(*patience)
    for _ in range(2 if kind == "kill twice" else 1):
        victim = chance.choice(names)
        if kind == "kill at a time":
            time.sleep(chance.uniform(0, 1.5))
        else:
            _let_it_write(rig, victim, running[victim], chance)
        victims = names if kind == "kill all" else [victim]
        for name in victims:
            running[name].process.kill()
        if kind == "kill for long":  # the others give up, and all are started again
            assert {running[name].status for name in names} <= {0, 3, -9}
            victims = names
        for name in victims:
            running[name].process.join()
            if not running[name].out or rig.file(name, "post").joinpath("terms").exists():
                struck, running[name] = True, rig.start(name, "--patience", 40)
    for name, command in running.items():
        assert command.status in (0, -9), command.err  # or it was killed after its last word
        assert json.loads(command.out)["outputs"][name] == right[name]
    return struck


def _let_it_write(rig, name, command, chance):
    """Wait for a random point of the party's transcript, or for the moment that it ends."""
    ballast = rig.settings["params"].get("ballast")
    size = chance.randrange(40_000 if ballast is None else 30_000 + 13 * len(rig.parties) * ballast)
    transcript, receipt = rig.file(name, "transcript"), rig.file(name, "receipt")

    def reached():
        try:
            return receipt.exists() or transcript.stat().st_size > size
        except FileNotFoundError:
            return False

    wait_until(lambda: reached() or not command.process.is_alive())
