"""SPU, whose two parties are threads linked in memory. Compilation is not timed."""

import csv
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
from harness import timed
from spu import libspu
from workloads import apriori, arrays, sets


class _Owned:
    """Hands input n to party n, where the simulator would secret-share it first."""

    def __init__(self, io):
        self._io, self._owners, self.reconstruct = io, cycle((0, 1)), io.reconstruct

    def make_shares(self, value, visibility):
        return self._io.make_shares(value, visibility, next(self._owners))


def _simulated(protocol, function, values, outputs, repeat, tuned=False):
    """In SPU's 64-bit ring: its matrix product crashes in the 32-bit one.

    `tuned` is the quickest setting found for a product of the parties' own matrices.
    """
    from spu.utils import frontend, simulation

    names = [f"x{at}" for at in range(len(values))]
    secret = [libspu.Visibility.VIS_SECRET] * len(values)
    results = [f"y{at}" for at in range(outputs)]
    program, _ = frontend.compile(
        frontend.Kind.JAX, function, values, {}, names, secret, lambda _: results
    )
    config = libspu.RuntimeConfig(getattr(libspu.ProtocolKind, protocol), libspu.FieldType.FM64)
    config.experimental_enable_colocated_optimization = tuned
    config.cheetah_2pc_config.disable_matmul_pack = tuned
    simulator = simulation.Simulator(2, config)
    simulator.io = _Owned(simulator.io) if tuned else simulator.io
    return timed(lambda: simulator(program, *values), repeat=repeat)


def shared(job, protocol, tuned=False):
    import jax

    jax.config.update("jax_enable_x64", True)
    function, values = arrays.operation(job), arrays.inputs(job)
    figures, (result,) = _simulated(protocol, function, values, 1, 3, tuned)
    assert ((result.astype(object) - arrays.expected(job)) % 2**64 == 0).all()
    return figures


def mining(protocol):
    import jax.numpy as jnp

    def job(x):
        return list(apriori.survivors(x, jnp.concatenate, at_once=True))

    values, levels = [apriori.matrix().astype(np.int32)], len(list(apriori.levels()))
    figures, results = _simulated(protocol, job, values, levels, 1)
    assert apriori.are_right(results)
    return figures


def intersection(name):
    """Its interface reads and writes CSV files."""
    from spu import psi

    def party(rank, link):
        protocol = psi.PsiProtocolConfig(
            protocol=psi.parse_protocol(f"PROTOCOL_{name}"),
            ecdh_params=psi.EcdhParams(curve=psi.EllipticCurveType.CURVE_25519),
        )
        source = psi.InputParams(
            path=f"{folder}/{rank}.csv", selected_keys=["id"], keys_unique=True
        )
        target = psi.OutputParams(path=f"{folder}/out{rank}.csv", disable_alignment=True)
        psi.psi_execute(psi.PsiExecuteConfig(protocol, source, target), link)

    def work(numbers):
        description = libspu.link.Desc()
        description.id = f"{name}{next(numbers)}"
        for rank in (0, 1):
            description.add_party(str(rank), f"thread{rank}")
        links = [libspu.link.create_mem(description, rank) for rank in (0, 1)]
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(party, (0, 1), links))

    with tempfile.TemporaryDirectory() as folder:
        for rank, ids in enumerate((sets.FIRST, sets.SECOND)):
            Path(folder, f"{rank}.csv").write_text("\n".join(["id", *ids, ""]))
        figures, _ = timed(partial(work, iter(range(3))), repeat=3)
        with Path(folder, "out0.csv").open() as found:
            assert {row["id"] for row in csv.DictReader(found)} == sets.COMMON
    return figures
