"""Small worlds for auditing the published protocols.

These disclose so much that two worlds seldom agree on all of it by chance. So half of the worlds
are built to have twins: moving one rating to another item changes the terms of a prediction, and
neither the prediction nor the user's statistics.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from whosaw import World
from whosaw_protocols.recommenders._job import asker, other, side

Built = tuple[list[tuple[int, int]], dict[str, Any]]
"""Queries, and each shop's ratings."""


def small_worlds(
    build: Callable[[World, Sequence[int], Sequence[float]], Built], like: World
) -> Any:
    """A strategy for the same shops and options, with a few users, items and queries."""
    from hypothesis import strategies as st

    scale = getattr(like.params, "scale", (1, 5))

    def resized(**params: Any) -> World:
        return like.with_params(**params) if like.params else replace(like, params=params)

    @st.composite
    def world(draw: st.DrawFn) -> World:
        users, items = [1, 2, 3, 4], [1, 2, 3, 4]
        if draw(st.booleans()):
            order, ends = draw(st.permutations(items)), draw(st.permutations(scale))
            pairs, inputs = build(like, order, ends)
            return resized(users=users, items=items, queries=pairs, theta=0).with_inputs(inputs)
        users, items = users[: draw(st.integers(2, 3))], items[: draw(st.integers(3, 4))]
        pair = st.tuples(st.sampled_from(users), st.sampled_from(items))
        return resized(
            users=users, items=items, queries=draw(st.lists(pair, min_size=1, max_size=2))
        )

    return world()


def newcomers(like: World, items: Sequence[int], ends: Sequence[float]) -> Built:
    """A regular makes Slope One's model. A newcomer at each shop has one rating, outside it."""
    (first, second), (rating, usual) = like.parties("shop"), ends
    regular = [(2, item, usual) for item in items]
    inputs = {first: [(1, items[1], rating), *regular], second: [(3, items[2], rating)]}
    return [(1, items[0]), (3, items[0])], inputs


def two_who_agree(like: World, items: Sequence[int], ends: Sequence[float]) -> Built:
    """One is the other's only neighbour, and the asker is not given their similarity."""
    asking = asker(like) if like.params else like.parties("shop")[0]
    (a, u), (i, j, q, _), (x, y) = (1, 2) if side(like, asking) else (3, 4), items, ends
    table = [(a, i, x), (a, j, y), (u, i, x), (u, j, y), (u, q, x)]
    return [(a, q)], {asking: [], other(like, asking): table}
