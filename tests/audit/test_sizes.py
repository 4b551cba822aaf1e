"""All that twin worlds take from the real inputs."""

import pytest

from whosaw import (
    Baskets,
    Domain,
    Grid,
    Integers,
    Keyed,
    Protocol,
    Ratings,
    Record,
    Sets,
    Text,
    World,
)
from whosaw.audit.sizes import LARGEST_WORLD, Sizes
from whosaw.runtime.plain import plain


def sizes(domain, value):
    protocol = Protocol("holding")

    @protocol.role("holder", holds=domain)
    async def holder(me, value):
        return None

    world = protocol.check_world(World(roles={"ann": "holder"}, inputs={"ann": value}))
    return Sizes.of(protocol, world)


@pytest.mark.parametrize(
    ("domain", "one", "other"),
    [
        (Integers(0, 99, shape=...), [[1, 2], [3, 4]], [[9, 8], [7, 6]]),
        (Text(min_length=2, max_length=9), "#?", "%&"),
        (Sets(), ["kim", "lee"], ["abe", "zoe"]),
        (Keyed(None, Integers(0, 9)), {"kim": 1}, {"lee": 2}),
        (Ratings(None, range(3)), [("kim", 0, 5)], [("lee", 2, 1)]),
        (Record(ids=Sets()), {"ids": ["kim"]}, {"ids": ["lee", "abe"]}),
    ],
)
def test_the_example_of_a_shape_shows_no_value(domain, one, other):
    first, second = (plain(domain.dump(sizes(domain, v).like["holder"])) for v in (one, other))
    assert first == second
    assert sizes(domain, one).like_is_public


def test_an_example_that_holds_a_real_value_is_private():
    class Name(Domain):
        def check(self, value):
            return value

        def grid(self, like=None):
            pool = [like or "someone", "another"]
            return Grid(
                columns=[(0, 1)],
                fewest=1,
                most=1,
                build=lambda rows: pool[rows[0][0]],
                split=lambda value: [[pool.index(value)]],
            )

    assert not sizes(Name(), "kim").like_is_public


def test_a_large_input_is_counted():
    found = sizes(Baskets(range(1000)), [[n % 1000] for n in range(LARGEST_WORLD)])
    assert found.lengths["ann"] >= LARGEST_WORLD
    assert found.cells == 1000 * found.lengths["ann"]


def test_an_example_that_takes_real_names_along_with_its_size_is_private():
    class Balances(Domain):
        def check(self, value):
            return value

        def public_size(self, value):
            return len(value)

        def grid(self, like=None):
            names = list(like or ["someone"])
            return Grid(
                columns=[(0, 9)] * len(names),
                fewest=1,
                most=1,
                build=lambda rows: dict(zip(names, rows[0], strict=True)),
                split=lambda value: [list(value.values())],
            )

    assert not sizes(Balances(), {"kim": 1, "lee": 2}).like_is_public
