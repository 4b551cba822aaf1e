"""MPyC and SPU on the Apriori workload: python association_peers.py MPYC|SEMI2K|CHEETAH

They stop at the frequent itemsets. Imports, compilation and checks are outside the times.
"""

import multiprocessing
import sys

import numpy as np
from association_job import BASKETS, MIN_COUNT, levels, matrix, supports
from harness import Timing, publish, timed
from shared_peers import free_port

LEVELS = list(levels())


def survivors(x, concatenate, at_once=False):
    return (counts >= MIN_COUNT for counts in supports(x, concatenate, at_once=at_once))


def check(results):
    for result, (_, expected) in zip(results, LEVELS, strict=True):
        assert (np.asarray(result, bool) == expected).all()


def mpyc_party(index, ports):
    sys.argv = ["mpyc", "--no-log", f"-I{index}", *(f"-P127.0.0.1:{port}" for port in ports)]
    from mpyc.runtime import mpc  # reads the arguments

    def compute():
        own = mpc.SecInt(BASKETS.bit_length() + 1).array(matrix() * int(index == 0))
        return [mpc.run(mpc.output(bits)) for bits in survivors(mpc.input(own, 0), np.concatenate)]

    mpc.run(mpc.start())
    timing, results = timed(compute)
    mpc.run(mpc.shutdown())
    check(results)
    return timing


def mpyc():
    ports = [free_port() for _ in range(3)]
    with multiprocessing.Pool(3) as pool:
        timings = pool.starmap(mpyc_party, [(index, ports) for index in range(3)])
    cpu, wall = zip(*timings, strict=True)
    return Timing(sum(cpu), max(wall))


def spu(protocol):
    import jax.numpy as jnp
    from spu import libspu
    from spu.utils import frontend, simulation

    def job(x):
        return list(survivors(x, jnp.concatenate, at_once=True))

    values, names = [matrix().astype(np.int32)], [f"level{at}" for at in range(len(LEVELS))]
    secret = [libspu.Visibility.VIS_SECRET]
    program, _ = frontend.compile(
        frontend.Kind.JAX, job, values, {}, ["x"], secret, lambda _: names
    )
    simulator = simulation.Simulator.simple(
        2, getattr(libspu.ProtocolKind, protocol), libspu.FieldType.FM64
    )
    timing, results = timed(lambda: simulator(program, *values))
    check(results)
    return timing


if __name__ == "__main__":
    name = sys.argv[1]
    title = {"MPYC": "MPyC, three parties", "SEMI2K": "SPU with a dealer", "CHEETAH": "SPU Cheetah"}
    publish({title[name]: mpyc() if name == "MPYC" else spu(name)})
