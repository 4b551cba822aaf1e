"""`intersect` and `private_matching`, real and as stand-ins, against Python's own sets."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sets.tools import between
from whosaw import WhosawError
from whosaw.primitives import (
    intersect,
    paillier_key,
    plain_intersection,
    private_matching,
)
from whosaw.primitives.sets import freedman, ids, oprf
from whosaw.testing import Corrupt

both_forms = pytest.mark.parametrize("function", [intersect, private_matching])

some_ids = st.lists(st.integers(-3, 12) | st.sampled_from(["", "a", "A", "07", "é", "\ud800"]))


def run(function, ann, bob, *, real=True, faults=(), **options):
    sets = {"ann": ann, "bob": bob}
    return between(
        lambda me, peer: function(me, peer, sets[me.name], **options), real=real, faults=faults
    )


@both_forms
@settings(max_examples=15)
@given(some_ids, some_ids, st.sampled_from([None, "ann", "bob"]))
@example([], [], None)
@example([], [1], "bob")
@example([1, 2], [], "ann")
@example([1], [1], None)
@example([1, 2, 3], [4, 5, 6], None)
@example([5], list(range(40)), "ann")
@example([5], list(range(40)), "bob")
def test_real_and_stand_in_give_the_intersection(function, ann, bob, to):
    expected = {
        name: sorted(set(own) & set(other), key=own.index) if to in (None, name) else None
        for name, own, other in [("ann", ann, bob), ("bob", bob, ann)]
    }
    for real in (True, ["intersection", "matching"], False):  # the second on ideal parts
        assert run(function, ann, bob, to=to, real=real).outputs == expected
    assert expected["ann"] in (None, plain_intersection(ann, bob))


@both_forms
def test_duplicates_count_once(function):
    outputs = run(function, ["x", "x", "y"], ["x", "z"]).outputs
    assert outputs == {"ann": ["x"], "bob": ["x"]}


@both_forms
def test_an_integer_is_its_decimal_text_at_any_size(function):
    ann = [np.int64(7), 2**53 + 1, 2**64 + 5, 10**5000, 8]
    bob = ["7", 2**53, 5, "1" + "0" * 5000, "08"]
    outputs = run(function, ann, bob).outputs
    assert outputs == {"ann": [7, 10**5000], "bob": [bob[0], bob[3]]}


def test_ids_that_differ_only_in_length_or_at_the_end_stay_apart():
    lengths = [0, 1, 15, 16, 17, 63, 64, 65, 5000]
    ann = ["x" * length + end for length in lengths for end in ("a", "a\0", "b")]
    assert run(intersect, ann, ann[::3]).outputs["ann"] == ann[::3]
    assert run(intersect, ann, ["a"]).outputs["ann"] == ["a"]


def test_arrays_generators_and_sets_are_taken_and_a_set_is_sorted():
    assert run(intersect, np.arange(5), (n * n for n in range(5))).outputs["ann"] == [0, 1, 4]
    assert plain_intersection({"b", 10, "a", 9, "c"}, ["c", "a", 9, "10"]) == [9, 10, "a", "c"]


@both_forms
def test_work_is_cut_into_bounded_messages(function, monkeypatch):
    monkeypatch.setattr(ids, "_MESSAGE", 999)
    monkeypatch.setattr(oprf, "SLOTS_AT_ONCE", 128)
    monkeypatch.setattr(freedman, "CIPHERTEXTS_AT_ONCE", 50)
    done = run(function, range(300), range(0, 900, 3), to="ann")
    assert done.outputs["ann"] == list(range(0, 300, 3))
    assert max(read.size for reads in done.reads.values() for read in reads) < 9000


def test_a_large_lopsided_intersection():
    done = run(intersect, range(0, 200_000, 5), range(100_000, 170_000))
    assert done.outputs["ann"] == done.outputs["bob"] == list(range(100_000, 170_000, 5))


@both_forms
def test_traffic_depends_on_the_padded_sizes_alone(function):
    worlds = [([], range(9)), (range(9), range(9)), (range(4), range(2, 9))]
    runs = [run(function, ann, bob, pad_to=9) for ann, bob in worlds]
    assert [done.outputs["bob"] for done in runs] == [[], list(range(9)), [2, 3]]
    assert runs[0].reads == runs[1].reads == runs[2].reads


def test_matching_takes_a_key_that_the_chooser_already_has(monkeypatch):
    monkeypatch.delattr(freedman, "paillier_key")

    async def body(me, peer):
        key, own = await paillier_key(me), [1, 2, me.name]
        return [await private_matching(me, peer, own, to=to, key=key) for to in ("ann", "bob")]

    assert between(body).outputs == {"ann": [[1, 2], None], "bob": [None, [1, 2]]}


def test_intersections_run_side_by_side():
    async def body(me, peer):
        jobs = {str(n): lambda n=n: intersect(me, peer, [n, me.name]) for n in range(3)}
        return await me.concurrently(jobs)

    assert between(body).outputs["bob"] == {"0": [0], "1": [1], "2": [2]}


@pytest.mark.parametrize(
    ("own", "options", "cause"),
    [
        ([1.5], {}, "not a float"),
        ([None], {}, "not a NoneType"),
        (np.eye(2, dtype=int), {}, "one column"),
        ("abc", {}, "a collection of ids"),
        ([1, 2, 3], {"pad_to": 2}, "more ids than `pad_to`"),
        ([1], {"pad_to": 2**40}, "`pad_to` is a count"),
        ([1], {"to": "cy"}, "not 'cy'"),
    ],
)
def test_bad_calls_are_refused(own, options, cause):
    with pytest.raises(WhosawError, match=cause):
        run(intersect, own, [1], **options)


def test_parties_must_agree_on_who_learns():
    with pytest.raises(WhosawError, match="call names the party"):
        between(lambda me, peer: intersect(me, peer, [1], to=me.name))


def test_a_short_list_of_tags_is_refused_naming_its_sender():
    cut = Corrupt(lambda fields: {"rows": fields["rows"][1:]}, message="Rows")
    with pytest.raises(WhosawError, match="bob sent rows"):
        run(intersect, [1], [1], to="ann", faults=[cut])
