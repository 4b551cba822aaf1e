"""MPyC and SPU on one job. Imports, compilation and checks are outside the times."""

import multiprocessing
import socket
import sys

from harness import Timing, publish, timed
from shared_jobs import JOBS, expected, inputs, operation


def mpyc_party(job, index, ports):
    sys.argv = ["mpyc", "--no-log", f"-I{index}", *(f"-P127.0.0.1:{port}" for port in ports)]
    from mpyc.runtime import mpc  # reads the arguments

    _, bits, (*_, terms), _ = JOBS[job]
    integer = mpc.SecInt(bits + 1 if job == "compare" else 2 * bits + terms.bit_length() + 1)

    def compute():
        x, y = (
            mpc.input(integer.array(values * (owner == index)), senders=owner)
            for owner, values in enumerate(inputs(job))
        )
        return mpc.run(mpc.output(operation(job)(x, y)))

    mpc.run(mpc.start())
    timing, result = timed(compute)
    mpc.run(mpc.shutdown())
    assert (result == expected(job)).all()
    return timing


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def mpyc(job):
    ports = [free_port() for _ in range(3)]
    with multiprocessing.Pool(3) as pool:
        cpu, wall = zip(*pool.starmap(mpyc_party, [(job, i, ports) for i in range(3)]), strict=True)
    return Timing(sum(cpu), max(wall))


def spu(job, protocol):
    """In SPU's 64-bit ring: its matrix product crashes in the 32-bit one."""
    import jax
    from spu import libspu
    from spu.utils import frontend, simulation

    jax.config.update("jax_enable_x64", True)
    values = inputs(job)
    secret = [libspu.Visibility.VIS_SECRET] * 2
    program, _ = frontend.compile(
        frontend.Kind.JAX, operation(job), values, {}, ["x", "y"], secret, lambda _: ["z"]
    )
    simulator = simulation.Simulator.simple(
        2, getattr(libspu.ProtocolKind, protocol), libspu.FieldType.FM64
    )
    timing, (result,) = timed(lambda: simulator(program, *values), repeat=3)
    assert ((result.astype(object) - expected(job)) % 2**64 == 0).all()
    return timing


if __name__ == "__main__":
    job = sys.argv[1]
    wraps = ", modulo 2^64" * (job == "wide-product")
    publish({"MPyC, three parties": mpyc(job)})
    publish({f"SPU Cheetah{wraps}": spu(job, "CHEETAH")})
    publish({f"SPU with a dealer{wraps}": spu(job, "SEMI2K")})
