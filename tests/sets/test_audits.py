"""A sample of the primitives' own audits. benchmarks/sets_audits.py runs them all."""

import numpy as np
import pytest

import whosaw
from sets.audited import ALONE, AUDITS, DEALT, joining, revealing
from whosaw.primitives import intersect, pair, private_matching, shared_membership
from whosaw.primitives.sets import freedman, joins, revealed


def audit(protocol, roles=ALONE, real=(), **options):
    return whosaw.audit(protocol, roles=roles, real=real, effort=0.1, workers=1, **options)


@pytest.mark.parametrize("title", ["intersect, to one", "private_matching"])
def test_real_messages_show_the_chooser_nothing_more(title):
    assert audit(*AUDITS[title], observers=["ann"]).verdict == "nothing-found"


def test_protocols_on_the_stand_ins_show_nothing():
    assert audit(revealing(intersect, "bob")).verdict == "nothing-found"
    assert audit(joining, DEALT, observers=["bob", "dee", "network"]).verdict == "nothing-found"


def test_a_stand_in_shows_a_private_size_unless_it_is_padded():
    for pad_to, verdict in [(None, "leak"), (4, "nothing-found")]:
        protocol = revealing(private_matching, "ann", pad_to=pad_to)
        found = audit(protocol, observers=["bob", "network"]).observers
        assert [observer.verdict for observer in found] == [verdict] * 2


def test_the_audit_would_find_unshuffled_replies(monkeypatch):
    monkeypatch.setattr(whosaw.Random, "permutation", lambda _, count: np.arange(count))
    assert audit(*AUDITS["private_matching"], observers=["ann"]).findings


def test_the_audit_would_find_replies_that_lack_their_random_factor(monkeypatch):
    honest = freedman._replies
    monkeypatch.setattr(freedman, "_replies", lambda p, y, r, plan: honest(p, y, r * 0, plan))
    assert audit(*AUDITS["private_matching"], observers=["ann"]).findings


def test_the_audit_would_find_tags_in_the_order_of_the_ids(monkeypatch):
    monkeypatch.setattr(revealed, "_sorted", np.ascontiguousarray)
    assert audit(*AUDITS["intersect, to one"], observers=["ann"]).findings


def test_the_audit_would_find_a_store_that_is_not_random_throughout(monkeypatch):
    honest = joins.store
    monkeypatch.setattr(joins, "store", lambda keys, rows, table: honest(keys, rows, table * 0))
    assert audit(*AUDITS["private_join"], observers=["ann"]).findings


def test_the_stand_in_shows_membership_to_a_dealer_with_a_party():
    protocol = whosaw.Protocol("membership")

    @protocol.role("holder", holds=whosaw.Sets(range(4)), count=2)
    async def holder(me, ids):
        await shared_membership(me, await pair(me), ids, left="ann")

    protocol.ideal(lambda world: {})
    found = audit(protocol, DEALT, observers=["ann", ["ann", "dee"]]).observers
    assert [observer.verdict for observer in found] == ["nothing-found", "leak"]
