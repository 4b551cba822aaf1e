"""Mines the groceries with each party in a network namespace of its own, holding only its data.

    WHOSAW_DATA=... python benchmarks/checks/network_namespaces.py

It needs Linux, iproute2 and root. The namespaces meet at a bridge inside one more, so nothing
reaches any other network. The owners have no address; they upload in turn, leave, and collect.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import whosaw

OWNERS, CLOUDS = ["ann", "bob", "cy"], ["c1", "c2"]
HOSTS = {name: f"192.0.2.{number}" for number, name in enumerate(CLOUDS + OWNERS, 1)}
PUBLISHED = 333, 170  # itemsets and rules at support 0.01 and confidence 0.25
LIMIT = 600

SCENARIO = """
protocol = "association-rules"
[params]
items = {items}
min_support = 0.01
min_confidence = 0.25
prune = true
[privacy]
accept = ["search-shape"]
"""


def space(name: str) -> str:
    return f"whosaw-{os.getpid()}-{name}"


def ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True)


@contextmanager
def namespaces() -> Iterator[None]:
    with ExitStack() as stack:
        for name in ("hub", *HOSTS):
            ip(f"netns add {space(name)}")
            stack.callback(ip, f"netns delete {space(name)}")
        ip(f"-n {space('hub')} link add switch up type bridge")
        for name, host in HOSTS.items():
            ip(f"-n {space('hub')} link add to-{name} type veth peer name eth0 netns {space(name)}")
            ip(f"-n {space('hub')} link set to-{name} master switch up")
            ip(f"-n {space(name)} address add {host}/24 dev eth0")
            ip(f"-n {space(name)} link set eth0 up")
        yield


def lay_out(root: Path) -> None:
    """A folder for each machine, with the scenario, its own key and its own baskets."""
    lines = Path(os.environ["WHOSAW_DATA"], "groceries/groceries.csv").read_text().splitlines()
    items = sorted({item.strip() for line in lines for item in line.split(",")} - {""})
    scenario = SCENARIO.format(items=json.dumps(items))
    for name, host in HOSTS.items():
        _, certificate = whosaw.keygen(name, root / name)
        scenario += f'[parties.{name}]\ncertificate = """{certificate.read_text()}"""\n'
        if name in CLOUDS:
            scenario += f'role = "cloud"\naddress = "{host}:7000"\n'
        else:
            scenario += 'role = "owner"\noffline = true\n'
            own = lines[OWNERS.index(name) :: len(OWNERS)]
            (root / name / "baskets.csv").write_text("\n".join(own) + "\n")
    for name in HOSTS:
        (root / name / "job.toml").write_text(scenario)


def main(root: Path, stack: ExitStack) -> None:
    def start(name: str, *options: str) -> subprocess.Popen[bytes]:
        command = ["ip", "netns", "exec", space(name), sys.executable, "-m", "whosaw", "party"]
        command += ["job.toml", name, "--out", "run", "--json", *options]
        process = subprocess.Popen(command, cwd=root / name, stdout=subprocess.PIPE)
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    def result(process: subprocess.Popen[bytes]) -> dict:
        printed = process.communicate(timeout=LIMIT)[0]
        assert process.returncode == 0
        return json.loads(printed)

    lay_out(root)
    started, clouds = time.perf_counter(), [start(name) for name in CLOUDS]
    results = {name: result(start(name, "--holds", "baskets.csv", "--leave")) for name in OWNERS}
    left = [name for name in OWNERS if not results[name]["finished"]]
    results |= {name: result(start(name)) for name in left}
    sent = sum(part["bytes"] for part in [*results.values(), *map(result, clouds)])
    seconds = time.perf_counter() - started

    outputs = [results[name]["outputs"][name] for name in OWNERS]
    assert all(output == outputs[0] for output in outputs)
    assert (len(outputs[0]["itemsets"]), len(outputs[0]["rules"])) == PUBLISHED
    assert not whosaw.verify(*(root / name / "run" / f"{name}.receipt" for name in HOSTS)).absent
    print(f"{PUBLISHED[0]} itemsets and {PUBLISHED[1]} rules at every owner; receipts agree")
    print(f"{', '.join(left)} left and came back; {sent / 1e6:.0f} MB in {seconds:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, namespaces(), ExitStack() as processes:
        main(Path(folder), processes)
