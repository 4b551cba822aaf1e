"""What every domain promises, and what each accepts from Python."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whosaw
from whosaw import (
    BadInput,
    Baskets,
    Choice,
    Integers,
    Keyed,
    Ratings,
    Reals,
    Record,
    Sets,
    Table,
    Text,
)
from whosaw.runtime import wire
from whosaw.runtime.plain import to_json

COLUMNS = {"age": {"min": 0, "max": 120}, "job": ["clerk", "cook"], "kids": Integers(0, 9)}
DOMAINS = [
    Integers(-5, 5),
    Integers(0, 2**70, shape=2),
    Integers(0, 9, shape=(None, 2), min_length=1),
    Integers(0, 9, shape=(2, None)),
    Reals(-0.1, 0.3),
    Reals(0.1, 0.1),
    Reals(-1e308, 1e308, shape=(None,)),
    Choice(["yes", "no", 7]),
    Text(min_length=1, max_length=5),
    Sets(),
    Sets(range(2**64), max_size=3),
    Sets(["007", 7, "x"]),
    Keyed(None, Reals(0, 1)),
    Keyed(range(5), Integers(-(2**80), 2**80)),
    Record(price=Integers(0, 9), side=Choice(["buy", "sell"]), at=Reals(0, 1, shape=2)),
    Record(name=Text(), friends=Sets(range(4))),
    Ratings(["007", 7], ["a", "b", "c"], (0.5, 5), 0.5),
    Ratings(None, range(3), (0, 1), 0.1),
    Baskets(["a", "b", "c"]),
    Baskets([0, 1]),
    Table(COLUMNS, label="class", classes=["yes", "no"], missing=True),
    Table(COLUMNS),
]


@pytest.mark.parametrize("domain", DOMAINS, ids=lambda domain: type(domain).__name__)
@given(data=st.data())
def test_generated_values_are_valid_and_survive_storing_and_splitting(domain, data):
    grid = domain.grid()
    row = st.tuples(*(st.integers(*column) for column in grid.columns))
    rows = data.draw(st.lists(row, min_size=grid.fewest, max_size=min(grid.most, grid.fewest + 4)))
    value = grid.build(rows)
    stored = wire.decode(wire.encode(wire.pack(domain.dump(value), compact=True)))
    like = domain.grid(value)
    split = like.split(value)
    for again in domain.check(value), domain.check(stored), like.build(split):
        assert type(again) is type(value)
        assert to_json(domain.dump(again)) == to_json(domain.dump(value))
        assert domain.cells(again) == domain.cells(value)
        assert domain.public_size(again) == domain.public_size(value)
    for cells in split:
        assert all(low <= c <= high for c, (low, high) in zip(cells, like.columns, strict=True))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.int64(2**62), 2**62),
        (7.0, 7),
        (True, 1),
        ([2**53 + 1, 2.0], [2**53 + 1, 2]),
        (pd.Series([1.0, 2.0]), [1, 2]),
        (pd.DataFrame({"a": [2**53 + 1], "b": [2.0]}), [[2**53 + 1, 2]]),
        (np.array([255], np.uint8), [255]),
        ([], []),
    ],
)
def test_integers_are_taken_exactly(value, expected):
    checked = Integers(-(2**63), 2**63 - 1, shape=...).check(value)
    assert np.asarray(checked).tolist() == expected
    assert type(checked) is int or checked.dtype == np.int64


@pytest.mark.parametrize(
    ("domain", "value", "cause"),
    [
        (Integers(0, 9), 10, "10 is outside 0 to 9"),
        (Integers(0, 9), 1.5, "1.5 is not a whole number"),
        (Integers(0, 9), "5", "not the text '5'"),
        (Integers(0, 9), {"a": 1}, "more than numbers"),
        (Integers(0, 9), [1], "expected a single number"),
        (Integers(0, 2**63 - 1), np.uint64(2**63), r"outside 0 to 2\^63 - 1"),
        (Integers(0, 2**60), 2.0**55, "may have lost digits"),
        (Integers(0, 9, shape=2), np.array([1, np.nan]), r"index \[1\]: a number is missing"),
        (Integers(0, 9, shape=(2, 2)), [[1, 2], [3]], "differ in length"),
        (Integers(0, 9, shape=(None,), max_length=2), [1, 2, 3], "limits of 0 to 2"),
        (Reals(0, 1), float("inf"), "no number"),
        (Reals(0, 1, shape=2), np.array([0.5, 1.5]), r"index \[1\]: 1.5 is outside"),
        (Choice(["yes", "no"]), "yse", "did you mean 'yes'"),
        (Choice(["a", "a"]), "a", "twice"),
        (Text(max_length=3), "éé", "4 bytes"),
        (Sets(), "abc", "expected a list"),
        (Sets(range(9)), [1, "007"], "row 2.*unknown id '007'"),
        (Sets(max_size=1), ["a", "b"], "public maximum of 1"),
        (Keyed(None, Integers(0, 9)), [("a", 1), ("a", 2)], "row 1 gives this id another"),
        (Record(price=Integers(0, 9)), {"prise": 1}, "did you mean 'price'"),
        (Record(price=Integers(0, 9)), {"price": 11}, "price: 11 is outside"),
        (Ratings([1], [1]), [(1, 1, 4.5)], "`step` is 1"),
        (Ratings([1], [1]), [(1, 1, 6)], "6 is outside 1 to 5"),
        (Ratings([1], [1]), [(1, 1)], "found 2 columns"),
        (Ratings([1], [1]), 5, "expected a list"),
        (Baskets(["a"]), [["a"], ["caviar"]], "row 2: unknown item 'caviar'"),
        (Baskets(["a", "b"]), ["ab"], "expected a list"),
        (Table(COLUMNS), [[130, "cook", 1]], "row 1, column 1: 130 is outside"),
        (Table(COLUMNS), [{"age": 3, "job": None, "kids": 1}], "column 'job': a value is missing"),
    ],
)
def test_bad_values_are_refused_with_their_cause(domain, value, cause):
    with pytest.raises(BadInput, match=cause):
        domain.check(value)


def test_domains_that_make_no_sense_are_refused():
    for make in (
        lambda: Integers(5, 1),
        lambda: Reals(0, float("nan")),
        lambda: Ratings([1], [1], (1, 5), 0.3),
        lambda: Choice([]),
        lambda: Table({"a": {"min": 0}}),
    ):
        with pytest.raises(BadInput):
            make()


@pytest.mark.parametrize(
    "value",
    [
        [(2, 10, 0.5), ("1", "11", 4.5)],
        np.array([[2, 10, 0.5], [1, 11, 4.5]]),
        pd.DataFrame({"Rating": [0.5, 4.5], "movieId": [10, 11], "userId": ["2", "1"]}),
        {(2, 10): Fraction(1, 2), (1, 11): 4.5},
        {2: {10: 0.5}, 1: {11: 4.5}},
    ],
)
def test_ratings_in_every_form(value):
    domain = Ratings([1, 2], [10, 11], (0.5, 5), 0.5)
    table = domain.check(value)
    assert domain.cells(table) == {(1, 11): 4.5, (2, 10): 0.5}
    assert table.dense(table.level, -1).tolist() == [[-1, 8], [0, -1]]
    assert table.rated().tolist() == [[False, True], [True, False]]
    assert domain.public_size(table) is None


@pytest.mark.parametrize(
    "value",
    [
        [["b", "a", "a"], [], {"c"}],
        np.array([[1, 1, 0], [0, 0, 0], [0, 0, 1]]),
        pd.DataFrame({"c": [0, 0, 1], "a": [1, 0, 0], "b": [1, 0, 0]}).astype(bool),
        pd.DataFrame({"order": [9, 9, 4, 7], "item": ["a", "b", None, "c"]}),
        pd.DataFrame([["a", "b"], [None, None], ["c", None]]),
        {"t1": ["a", "b"], "t2": [], "t3": ["c"]},
    ],
)
def test_baskets_in_every_form(value):
    baskets = Baskets(["a", "b", "c"]).check(value)
    assert list(baskets) == [["a", "b"], [], ["c"]]
    assert baskets.counts().tolist() == [1, 1, 1]


def test_many_baskets_are_stored_as_arrays():
    domain = Baskets(range(5))
    baskets = domain.check([[n % 5, 0] for n in range(9000)])
    assert domain.check(domain.dump(baskets)) == baskets


def test_a_set_has_each_member_once_and_in_order():
    members = Sets().check(["x", "x", "y", " b", 1, "007"])
    assert list(members) == ["007", "1", "b", "x", "y"]
    assert members & {"x", "z"} == {"x"}
    assert Sets().public_size(members) == 5
    assert Sets(private_size=True).public_size(members) is None


@pytest.mark.parametrize(
    ("shape", "private", "size"),
    [((None, 2), False, (3, 2)), ((None, 2), True, None), ((None, None), True, (2,))],
)
def test_a_private_length_leaves_only_open_axes_public(shape, private, size):
    domain = Integers(0, 9, shape=shape, private_length=private)
    assert domain.public_size(domain.check([[1, 2], [3, 4], [5, 6]])) == size


def test_a_data_frame_with_gaps():
    frame = pd.DataFrame(
        {
            "Class": ["no", "yes"],
            "kids": pd.array([None, 2]),
            "job": [None, "COOK"],
            "age": [3, 4.5],
        }
    )
    rows = Table(COLUMNS, label="class", classes=["yes", "no"], missing=True).check(frame)
    assert rows.labels.tolist() == [1, 0]
    assert rows["job"].tolist() == [-1, 1]
    assert rows.values("kids") == [None, 2]
    queries = Table(COLUMNS, label="class", classes=["yes", "no"], missing=True, labelled=False)
    assert list(queries.check(rows).columns) == list(queries.check(frame).columns) == list(COLUMNS)
    with pytest.raises(BadInput, match="missing"):
        Table(COLUMNS).check(rows)


def test_a_set_of_integers_saved_as_floats_is_the_same_set():
    assert set(Sets().check(["7.0", "12.0"])) == set(Sets().check([7, 12]))
    assert set(Sets().check(["7.0", "7.1"])) == {"7.0", "7.1"}


def test_sets_made_from_a_roles_ids_do_not_show_the_order_of_its_rows():
    protocol = whosaw.Protocol("rest")

    @protocol.role("ann", holds=Sets(range(100)))
    async def ann(me, ids):
        return list(ids - {99})

    first, second = (whosaw.run(protocol, {"ann": rows}) for rows in ([0, 8, 16], [16, 8, 0]))
    assert first.outputs == second.outputs
