"""MPyC on slope-one's computation: python recommenders_peers.py SLICE.npz

It takes the same route, in the narrowest field that will do, and must give the same hundredths.
Starting up and checking are outside the times.
"""

import multiprocessing
import sys

import numpy as np
from harness import Timing, publish, timed
from shared_peers import free_port

LOW, HIGH = 100, 500


def hundredths(mpc, integer, ratings, queries, index):
    def given(values, owner):
        return mpc.input(integer.array(values * (owner == index)), senders=owner)

    def dots(x, y):  # as matrix products, which are reshared once for each sum
        return (x[:, None, :] @ y[:, :, None]).reshape(-1)

    user, item = queries.T
    own, theirs = (given(np.stack([r > 0, r]), owner) for owner, r in enumerate(ratings))
    union = own + (1 - own[0]) * theirs
    rated, rating = union[0], union[1]
    common, crossed = rated @ rated.T, rating @ rated.T
    raters, column, weights = rated.sum(axis=0)[item], rated.T[item], common[user]
    evidence = dots(weights, column) - rated[user, item] * raters
    total = dots(weights, rating.T[item]) + dots((crossed - crossed.T)[user], column)
    total -= rating[user, item] * raters

    blank = evidence == 0
    below = 2 * (evidence + blank)
    rest = mpc.np_maximum(200 * total + evidence - LOW * below, 0)
    rest, quotient = mpc.np_minimum(rest, (HIGH - LOW) * below), LOW
    for place in reversed(range((HIGH - LOW).bit_length())):
        fits = rest >= below * (1 << place)
        rest, quotient = rest - fits * below * (1 << place), quotient + fits * (1 << place)
    counts, sums = (ratings[0] > 0).sum(axis=1), ratings[0].sum(axis=1)
    means = np.where(counts, (200 * sums + counts) // np.maximum(2 * counts, 1), (LOW + HIGH) // 2)
    return mpc.output(quotient + blank * (given(means[user], 0) - quotient), receivers=0)


def party(file, index, ports):
    sys.argv = ["mpyc", "--no-log", f"-I{index}", *(f"-P127.0.0.1:{port}" for port in ports)]
    from mpyc.runtime import mpc  # reads the arguments

    job = dict(np.load(file))
    ratings, queries = job["ratings"], job["queries"]
    integer = mpc.SecInt((4 * HIGH * ratings[0].size).bit_length() + 1)
    mpc.run(mpc.start())
    timing, result = timed(lambda: mpc.run(hundredths(mpc, integer, ratings, queries, index)))
    mpc.run(mpc.shutdown())
    assert index or (result == job["hundredths"]).all()
    return timing


if __name__ == "__main__":
    ports = [free_port() for _ in range(3)]
    with multiprocessing.Pool(3) as pool:
        timings = pool.starmap(party, [(sys.argv[1], index, ports) for index in range(3)])
    cpu, wall = zip(*timings, strict=True)
    publish({"MPyC, three parties": Timing(sum(cpu), max(wall))})
