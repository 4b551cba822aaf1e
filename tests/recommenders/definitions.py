"""The published recommenders from their definitions: one rating at a time, in fractions."""

import itertools
import math
from collections import defaultdict
from fractions import Fraction
from functools import cache

import numpy as np

from whosaw_protocols.recommenders._preprocessing import filled_in


def ratings_of(world, shop):
    return [(u, j, Fraction(str(r))) for u, j, r in world.inputs[shop].triples()]


def with_default_votes(world):
    """Both shops' votes as one list, in which an overlap stands twice."""
    params, votes = world.params, []
    low, step = Fraction(str(params.scale[0])), Fraction(str(params.step))
    for shop, own in filled_in(world.with_inputs({})).items():
        votes += ratings_of(world, shop)
        for u, j in np.argwhere(own.rated > world.inputs[shop].rated()):
            votes.append(
                (params.users[u], params.items[j], low + int(own.ticks[u, j]) * step / 100)
            )
    return votes


def without_overlaps(world):
    """The second shop's rating stands in the first half of the cells, and the first's after."""
    users, items = world.params.users, world.params.items
    row, column = ({id_: at for at, id_ in enumerate(ids)} for ids in (users, items))
    first, second = ({(u, j): r for u, j, r in ratings_of(world, shop)} for shop in world.roles)
    for u, j in first.keys() & second.keys():
        early = row[u] * len(items) + column[j] < len(users) * len(items) // 2
        del (first if early else second)[u, j]
    return [(u, j, r) for (u, j), r in (first | second).items()]


def by_user(votes):
    profiles = defaultdict(list)
    for user, item, rating in votes:
        profiles[user].append((item, rating))
    return profiles


def mean(profile, world):
    ratings = [r for _, r in profile] or [Fraction(str(end)) for end in world.params.scale]
    return sum(ratings) / len(ratings)


def slope_one(world):
    params = world.params
    if params.scheme == "plain":
        profiles = known = by_user(with_default_votes(world))
    else:
        profiles, known = by_user(without_overlaps(world)), by_user(ratings_of(world, params.asker))
    for user, target in params.queries:
        differences = defaultdict(list)
        for profile in list(profiles.values()):
            of_target = [rating for item, rating in profile if item == target]
            for theirs, (item, rating) in itertools.product(of_target, profile):
                differences[item].append(float(theirs) - float(rating))
        own = [(item, float(r)) for item, r in profiles[user] if item != target]
        guesses = [r + d for item, r in own for d in differences[item]]
        yield np.mean(guesses) if guesses else float(mean(known[user], world))


def pearson(world):
    filled = by_user(with_default_votes(world))
    profiles = filled if world.params.scheme == "plain" else by_user(without_overlaps(world))

    @cache
    def about(user):
        middle, centred = mean(filled[user], world), defaultdict(list)
        for item, rating in profiles[user]:
            centred[item].append(rating - middle)
        return middle, math.sqrt(sum((r - middle) ** 2 for _, r in filled[user])), dict(centred)

    for user, target in world.params.queries:
        (middle, norm, own), top, bottom = about(user), 0, 0
        for _, their_norm, theirs in (about(u) for u in world.params.users if u != user):
            common = own.keys() & theirs.keys() if target in theirs else ()
            if (dot := sum(sum(own[j]) * sum(theirs[j]) for j in common)) > 0:
                top += dot / (norm * their_norm) * sum(theirs[target])
                bottom += dot / (norm * their_norm) * len(theirs[target])
        yield float(middle + (top / bottom if bottom else 0))
