"""A sample of these protocols' own audits. benchmarks/primitive_audits.py runs them all."""

import pytest

import whosaw
from encrypted.audited import conversion, protocol_of
from encrypted.tools import ROLES, SMALL, computing
from whosaw.primitives.encrypted import _link, _session


def audit(protocol, **options):
    return whosaw.audit(protocol, roles=ROLES, params=SMALL, effort=0.25, workers=1, **options)


@pytest.mark.parametrize("name", ["dot", "at_least"])
def test_real_messages_show_nothing(name):
    result = audit(protocol_of(name), real=["encrypted"], observers=["eve", "kay"])
    assert [observer.verdict for observer in result.observers] == ["nothing-found"] * 2
    assert "encrypted" not in result["kay"].trusted


def test_the_stand_in_raises_no_false_alarm():
    result = audit(protocol_of("dot"))
    assert result.verdict == "nothing-found"
    assert "encrypted" in result["eve"].trusted


def test_the_stand_in_shows_the_key_holder_the_bounds_of_factors(monkeypatch):
    """Real masked values carry their bounds, so an audit must see any that are private."""
    receive, seen = whosaw.Party.receive, []

    async def recorded(me, peer, kind):
        message = await receive(me, peer, kind)
        if kind is _session.Request:
            seen[-1].append(message)
        return message

    monkeypatch.setattr(whosaw.Party, "receive", recorded)
    for high in (5, 6):
        seen.append([])
        computing(
            lambda key: [key.encrypt([1, 2], bounds=(0, 3))],
            lambda kay, x, high=high: kay.multiply(x, x.within(0, high)),
            real=False,
        )
    assert seen[0] != seen[1]


def test_conversion_shows_the_key_holder_nothing():
    assert audit(conversion, observers=["kay"]).verdict == "nothing-found"


def test_the_audit_would_find_short_masks(monkeypatch):
    monkeypatch.setattr(_link, "SLACK", 12)
    assert audit(protocol_of("dot"), real=["encrypted"], observers=["kay"]).verdict == "leak"


def test_the_audit_would_find_masks_that_miss_the_parity(monkeypatch):
    honest = _link.draw_masks
    monkeypatch.setattr(_link, "draw_masks", lambda size, *rest: honest(size // 2, *rest) * 2)
    assert audit(protocol_of("at_least"), real=["encrypted"], observers=["kay"]).verdict == "leak"
