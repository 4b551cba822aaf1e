"""A sample of the scheme's own audits. benchmarks/primitive_audits.py runs them in full."""

import pytest

import whosaw
from shamir.tools import cast, square
from whosaw.primitives.shamir import _field, _scheme

AT_THRESHOLD, PAST_IT = ("m0", "m3"), ("m1", "m2", "m3")


def audit(*observers, count=5, **options):
    return whosaw.audit(
        square, roles=cast(count), observers=observers, effort=0.25, workers=1, **options
    )


@pytest.mark.parametrize("real", [["shamir"], []])
def test_a_coalition_at_the_threshold_learns_nothing_and_one_past_it_does(real):
    result = audit(AT_THRESHOLD, PAST_IT, real=real)
    assert result[AT_THRESHOLD].verdict == "nothing-found"
    assert result[PAST_IT].verdict == "leak"
    assert ("shamir" in result[AT_THRESHOLD].trusted) == (not real)


def test_the_audit_would_find_a_degree_that_is_too_low(monkeypatch):
    honest = _field.Field.deal
    monkeypatch.setattr(_field.Field, "deal", lambda f, x, t, *rest: honest(f, x, t - 1, *rest))
    assert audit(AT_THRESHOLD, real=["shamir"]).verdict == "leak"


def test_the_audit_would_find_products_that_are_not_shared_afresh(monkeypatch):
    honest = _scheme.Shamir._spread

    async def stale(self, secrets):
        self._dealt = getattr(self, "_dealt", 0) + 1
        if self._dealt == 1:
            return await honest(self, secrets)
        for name in self.members:
            if name != self._me.name:
                await self._send(name, secrets)
        return secrets

    monkeypatch.setattr(_scheme.Shamir, "_spread", stale)
    assert audit("m1", count=3, real=["shamir"]).verdict == "leak"
