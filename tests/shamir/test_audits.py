"""A sample of the scheme's own audits. benchmarks/primitive_audits.py runs them all."""

import whosaw
from shamir.tools import cast, square
from whosaw.primitives.shamir import _field, _scheme


def audit(*observers, count=3, **options):
    return whosaw.audit(
        square, roles=cast(count), observers=observers, effort=0.25, workers=1, **options
    )


def test_a_coalition_at_the_threshold_learns_nothing():
    (coalition,) = audit(("m0", "m3"), count=5, real=["shamir"]).observers
    assert coalition.verdict == "nothing-found"
    assert "shamir" not in coalition.trusted


def test_the_stand_in_shows_a_coalition_past_the_threshold_and_no_other():
    result = audit("m0", ("m1", "m2"))
    assert [observer.verdict for observer in result.observers] == ["nothing-found", "leak"]
    assert "shamir" in result["m0"].trusted


def test_the_audit_would_find_a_degree_that_is_too_low(monkeypatch):
    honest = _field.Field.deal
    monkeypatch.setattr(_field.Field, "deal", lambda f, x, t, *rest: honest(f, x, t - 1, *rest))
    assert audit("m1", real=["shamir"]).verdict == "leak"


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
    assert audit("m1", real=["shamir"]).verdict == "leak"
