"""openmined-psi and SPU on one intersection. Imports and checks are outside the times."""

import csv
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import publish, timed
from sets_jobs import sets


def openmined(ours, theirs):
    import private_set_intersection.python as psi

    def work():
        client, server = (side.CreateWithNewKey(True) for side in (psi.client, psi.server))
        setup = server.CreateSetupMessage(2**-40, len(ours), theirs, psi.DataStructure.RAW)
        return client.GetIntersection(setup, server.ProcessRequest(client.CreateRequest(ours)))

    timing, places = timed(work)
    assert {ours[place] for place in places} == set(ours) & set(theirs)
    return timing


def spu(name, inputs, folder):
    """SPU reads and writes CSV files. Its two parties are threads, linked in memory."""
    from spu import libspu, psi

    def party(rank, link):
        protocol = psi.PsiProtocolConfig(
            protocol=psi.parse_protocol(f"PROTOCOL_{name}"),
            ecdh_params=psi.EcdhParams(curve=psi.EllipticCurveType.CURVE_25519),
        )
        source = psi.InputParams(
            path=str(folder / f"{rank}.csv"), selected_keys=["id"], keys_unique=True
        )
        target = psi.OutputParams(path=str(folder / f"out{rank}.csv"), disable_alignment=True)
        psi.psi_execute(psi.PsiExecuteConfig(protocol, source, target), link)

    def work(numbers):
        description = libspu.link.Desc()
        description.id = f"{name}{next(numbers)}"
        for rank in (0, 1):
            description.add_party(str(rank), f"thread{rank}")
        links = [libspu.link.create_mem(description, rank) for rank in (0, 1)]
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(party, (0, 1), links))

    for rank, ids in enumerate(inputs):
        (folder / f"{rank}.csv").write_text("\n".join(["id", *ids, ""]))
    timing, _ = timed(partial(work, iter(range(3))), repeat=3)
    with (folder / "out0.csv").open() as found:
        assert {row["id"] for row in csv.DictReader(found)} == set(inputs[0]) & set(inputs[1])
    return timing


if __name__ == "__main__":
    inputs = sets(*map(int, sys.argv[1:]))
    publish({"openmined-psi": openmined(*inputs)})
    for name in ("ECDH", "KKRT", "RR22"):
        with tempfile.TemporaryDirectory() as folder:
            publish({f"SPU {name}": spu(name, inputs, Path(folder))})
