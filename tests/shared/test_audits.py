"""A sample of the primitives' own audits. benchmarks/checks/shared_audits.py runs them all."""

import numpy as np
import pytest

import whosaw
from shared.audited import ALONE, DEALT, protocol_of, transfer
from whosaw.primitives import pair
from whosaw.primitives.shared import circuits, dealer


def audit(protocol, **options):
    return whosaw.audit(protocol, effort=0.25, workers=1, **options)


def test_the_dealer_learns_nothing_alone_and_all_with_either_party():
    result = audit(protocol_of("product"), roles=DEALT)
    assert result.verdict == "nothing-found"
    assert result["ann", "dee"].verdict == result["bob", "dee"].verdict == "leak"


def test_the_dealer_sees_a_shape_that_depends_on_a_secret():
    protocol = whosaw.Protocol("shapes")

    @protocol.role("computer", holds=whosaw.Integers(1, 3), count=2)
    async def computer(me, length):
        x, y = await (await pair(me)).inputs(np.ones(length), bounds=(0, 1))
        await (x[:, None] * y)

    protocol.ideal(lambda world: {})
    assert audit(protocol, roles=DEALT, observers=["dee"]).verdict == "leak"


@pytest.mark.parametrize("name", ["compare", "product"])
def test_real_messages_show_nothing(name):
    result = audit(protocol_of(name), roles=ALONE, real=["shared"], observers=["ann"])
    assert result.verdict == "nothing-found"


@pytest.mark.parametrize("roles", [ALONE, DEALT], ids=["alone", "dealt"])
def test_the_real_messages_of_chosen_cells_show_nothing(roles):
    result = audit(protocol_of("dot_rows"), roles=roles, real=["shared"], observers=list(roles))
    assert [result[name].verdict for name in roles] == ["nothing-found"] * len(roles)


@pytest.mark.parametrize("real", [[], ["shared"]], ids=["stand-in", "real"])
@pytest.mark.parametrize(("roles", "observer"), [(ALONE, "network"), (DEALT, "dee")])
def test_cells_that_only_the_two_should_know_are_seen(roles, observer, real):
    protocol = whosaw.Protocol("cells")

    @protocol.role("computer", holds=whosaw.Integers(0, 1), count=2)
    async def computer(me, bit):
        two = await pair(me)
        column = await (await two.input("ann", bit, bounds=(0, 1))).open()
        x, y = await two.inputs(np.eye(2), bounds=(0, 1))
        await x.dot_rows(y, [0, 0, 1, 1], [0, 0, column, 1])

    protocol.ideal(lambda world: {})
    assert audit(protocol, roles=roles, real=real, observers=[observer]).verdict == "leak"


def test_a_protocol_on_ideal_transfers_shows_nothing():
    assert audit(transfer).verdict == "nothing-found"


def test_the_audit_would_find_gates_that_reuse_a_mask(monkeypatch):
    class Reusing(circuits.Gates):
        def __init__(self, link, masks):
            super().__init__(
                link, type(masks)(*(np.repeat(m[..., :1], m.shape[-1], -1) for m in masks))
            )

    monkeypatch.setattr(circuits, "Gates", Reusing)
    assert audit(protocol_of("compare"), roles=ALONE, real=["shared"], observers=["bob"]).findings


@pytest.mark.parametrize("name", ["product", "dot_rows"])
def test_the_audit_would_find_a_triple_without_its_mask(name, monkeypatch):
    honest = dealer._product_masks
    monkeypatch.setattr(
        dealer, "_product_masks", lambda *args: {k: v * 2 for k, v in honest(*args).items()}
    )
    assert audit(protocol_of(name), roles=DEALT, real=["shared"], observers=["bob"]).findings
