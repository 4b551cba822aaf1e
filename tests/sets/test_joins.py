"""The secret-shared forms, with and without a dealer and as a stand-in, against dicts."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sets.tools import between
from whosaw import WhosawError
from whosaw.primitives import intersection_size, pair, private_join, shared_membership
from whosaw.primitives.sets import joins, switching
from whosaw.runtime.standins import StandIns

SOURCES = {
    "transfers": {},
    "dealer": {"dealer": True},
    "stand-in": {"real": False},
    "ideal parts": {"real": ["join"]},
}
every_source = pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)


def joined(ann, bob, source=None, **options):
    """The join's arrays, opened."""

    async def body(me, peer):
        join = await private_join(me, await pair(me), ann if me.name == "ann" else bob, **options)
        arrays = {"present": join.present, "size": join.size, **join.values}
        return {name: np.asarray(await x.open()).tolist() for name, x in arrays.items()}

    return between(body, **source or {}).outputs["ann"]


@st.composite
def worlds(draw):
    edges = st.sampled_from([0, 1, 5, -1, -9, 2**62 - 1, 2**62, -(2**62), 2**63, -(2**130)])
    low, high = sorted([draw(edges), draw(edges)])
    values = st.sampled_from([low, high]) | st.integers(low, high)
    tables = st.dictionaries(st.integers(0, 9) | st.sampled_from("ab"), values)
    return draw(tables), draw(tables), (low, high)


@every_source
@settings(max_examples=12)
@given(worlds(), st.sampled_from(["ann", "bob"]))
@example(({}, {}, (1, 2)), "ann")
@example(({1: 2}, {}, (1, 2)), "ann")
@example(({1: 2}, {}, (1, 2)), "bob")
@example(({1: 2, 2: 1}, {3: 1}, (1, 2)), "bob")
@example(({1: 1 - 2**62, 2: 2**62 - 1}, {2: 0, 1: -1}, (1 - 2**62, 2**62 - 1)), "bob")
@example(({1: -(2**130), 2: 2**63}, {2: -1, 0: 1, 1: 2**53 + 1}, (-(2**130), 2**63)), "ann")
def test_a_join_lines_values_up_by_id(source, world, left):
    ann, bob, bounds = world
    tables, common = {"ann": ann, "bob": bob}, ann.keys() & bob.keys()
    expected = {n: [t[i] if i in common else 0 for i in tables[left]] for n, t in tables.items()}
    expected |= {"present": [id_ in common for id_ in tables[left]], "size": len(common)}
    assert joined(ann, bob, source, bounds=bounds, left=left) == expected


@every_source
def test_duplicates_count_once(source):
    async def body(me, peer):
        two, own = await pair(me), ["x", "x", "y"] if me.name == "ann" else ["x", "z"]
        bits = await shared_membership(me, two, own, left="ann")
        return list(await bits.open()), await (await intersection_size(me, two, own)).open()

    assert between(body, **source).outputs["bob"] == ([True, False], 1)


@every_source
def test_rows_of_reals_beside_bare_ids_with_padding(source):
    bob = {"b": [0.25, -1.5], "c": [1, 1], "a": [2, Fraction(1, 2)]}
    rows = {"bounds": (-2, 2), "fraction": 2, "shape": (2,)}
    assert joined(["a", "z", "b"], bob, source, pad_to=4, **rows) == {
        "present": [True, False, True, False],
        "size": 2,
        "bob": [[2, 0.5], [0, 0], [0.25, -1.5], [0, 0]],
    }


def test_rows_follow_the_smaller_set_by_default():
    assert joined(range(30), [40, 3])["present"] == [False, True]


def test_a_larger_join_in_many_batches_with_tags_of_two_words(monkeypatch):
    monkeypatch.setattr(switching, "WORDS_AT_ONCE", 1500)
    monkeypatch.setattr(joins, "LIMB", 30)
    ann, bob = {n: n for n in range(1000)}, {n: -n for n in range(0, 4000, 3)}
    found = joined(ann, bob, bounds=(-4000, 4000))
    assert found["ann"] == [n * (n % 3 == 0) for n in ann] == [-x for x in found["bob"]]
    assert found["size"] == 334


def test_traffic_depends_on_the_padded_sizes_alone():
    def reads(table):
        async def body(me, peer):
            own = table if me.name == "ann" else {1: 3, 2: 0}
            await private_join(me, await pair(me), own, bounds=(0, 3), pad_to=5)

        return between(body).reads

    assert reads({}) == reads({1: 1, 2: 2}) == reads(dict.fromkeys(range(5, 10), 3))


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ({1: 9}, {"bounds": (0, 5)}, "outside the bounds"),
        ({1: 0.5}, {"bounds": (0, 5)}, "not whole"),
        ({1: 1, "1": 2}, {"bounds": (0, 5)}, "two values"),
        ({1: [1, 2]}, {"bounds": (0, 5)}, "`shape` is"),
        ({1: 1}, {}, "`bounds`"),
        ([1], {"left": "cy"}, "not 'cy'"),
    ],
)
def test_bad_tables_are_refused(table, options, cause):
    with pytest.raises(WhosawError, match=cause):
        joined(table, table, **options)


def test_the_stand_in_gives_the_left_ids_to_the_dealer_with_the_right_party(monkeypatch):
    honest, groups = StandIns.compute, set()

    def watched(self, me, name, *args, **options):
        if name == "join":
            groups.update(map(frozenset, options["broken_by"]))
        return honest(self, me, name, *args, **options)

    monkeypatch.setattr(StandIns, "compute", watched)
    joined([1], [2], {"real": False, "dealer": True}, left="ann")
    assert groups == {frozenset(["ann", "bob"]), frozenset(["dee", "bob"])}
