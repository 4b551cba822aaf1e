"""The audit claims no more than it tried, and allows what is allowed."""

import os

import pytest
from hypothesis import strategies as st

import whosaw
from audit.tools import VALUE, WORD, Note, bobs, telling
from whosaw import Integers, Nth, Protocol, Together


def same(value):
    return value


def two_party(function, holds=VALUE):
    """Bob learns `function` of both inputs, and is simply sent Ann's."""
    protocol = Protocol("two-party")

    @protocol.role("ann", holds=holds)
    async def ann(me, value):
        await me.send("bob", Note(value))

    @protocol.role("bob", holds=holds)
    async def bob(me, value):
        return function((await me.receive("ann", Note)).value, value)

    protocol.ideal(lambda world: {"bob": function(world.inputs["ann"], world.inputs["bob"])})
    return protocol


@pytest.mark.parametrize(
    "protocol",
    [
        two_party(lambda a, b: a + b),
        two_party(lambda a, b: (a + b) / 2),
        two_party(lambda a, b: (a + b) % WORD, Integers(0, WORD - 1)),
        two_party(lambda a, b: a - b, Integers(-9, 9, shape=(2, 3))),
        two_party(lambda a, b: a ^ b, Integers(0, 255)),
    ],
)
def test_outputs_that_fix_the_inputs_are_called_determined(protocol):
    result = whosaw.audit(protocol, observers=["bob", "ann"], effort=0.25, workers=1)
    assert (result["bob"].verdict, result.verdict, result.exit_status) == ("determined",) * 2 + (0,)


@pytest.mark.parametrize(
    "protocol",
    [
        two_party(lambda a, b: a * b),
        two_party(lambda a, b: a**3 + b),
        two_party(lambda a, b: sorted(a.tolist()), Integers(0, 999, shape=3)),
    ],
)
def test_outputs_that_nearly_fix_the_inputs_never_clear_an_observer(protocol):
    assert bobs(protocol, effort=1).verdict != "nothing-found"


def test_inputs_that_never_varied_are_named():
    protocol = telling(
        lambda me, v: v[0], learns=lambda v: v[0], conclude=same, holds=Integers(0, 99, shape=2)
    )
    report = bobs(protocol)
    assert (report.verdict, report.never_varied) == ("nothing-found", ["ann[0, 0]"])


def test_randomness_from_elsewhere_is_located():
    report = bobs(telling(lambda me, value: (value + int.from_bytes(os.urandom(8))) % WORD))
    assert report.verdict == "inconclusive"
    assert "Note.value from ann (tools.py:" in report.reason


def test_a_protocol_without_an_ideal_is_inconclusive_but_still_has_its_exposure():
    protocol = telling(lambda me, value: value)
    protocol.specification = None
    report = bobs(protocol, 5)
    assert (report.verdict, report.exposure[0].clear) == ("inconclusive", 1)


def test_a_protocol_that_fails_on_generated_worlds_is_inconclusive():
    report = bobs(telling(lambda me, value: 1 // (value == 12345)))
    assert report.verdict == "inconclusive"
    assert "ZeroDivisionError" in report.reason


def test_an_output_that_says_more_than_the_ideal_is_a_leak():
    protocol = telling(lambda me, v: v // 10, learns=lambda v: v // 100, conclude=same)
    report = bobs(protocol)
    assert report.verdict == "leak"
    assert "differs from `ideal`" in report.notes[0]


def test_floats_that_differ_only_by_the_order_of_a_sum_are_no_leak():
    protocol = telling(
        lambda me, values: sum(value / 7 for value in values.tolist()),
        learns=lambda values: int(values.sum()) / 7,
        conclude=same,
        holds=Integers(0, 10**9, shape=4),
    )
    assert bobs(protocol).verdict == "nothing-found"


def parity(to, when=lambda params: True):
    protocol = telling(lambda me, value: value % 2)
    protocol.discloses("parity", to=to, when=when)(lambda world: world.inputs["ann"] % 2)
    return protocol


def test_a_disclosure_is_a_leak_until_it_is_accepted():
    refused = bobs(parity("bob"))
    assert refused.verdict == "leak"
    assert "not accepted: 'parity'" in refused.notes[0]
    for audience in ("bob", Nth("bob", 0)):
        accepted = bobs(parity(audience), accept=["parity"])
        assert accepted.verdict == "nothing-found"
        assert "the accepted disclosure 'parity'" in accepted.allowed


@pytest.mark.parametrize(
    "protocol", [parity("ann"), parity(Together("ann", "bob")), parity("bob", lambda _: False)]
)
def test_accepting_a_disclosure_to_somebody_else_excuses_nothing(protocol):
    assert bobs(protocol, accept=["parity"]).verdict == "leak"


def test_a_sub_protocols_disclosure_carries_upward():
    inner, outer = parity("bob"), Protocol("outer")
    outer.ideal(lambda world: {})

    @outer.role("ann", holds=VALUE)
    async def ann(me, value):
        await inner.call(me, "ann", value // 2)

    @outer.role("bob")
    async def bob(me):
        await inner.call(me, "bob")

    assert bobs(outer).findings[0].step == "telling"
    assert bobs(outer, accept=["parity"], effort=0.25).verdict == "nothing-found"


def test_the_protocols_own_worlds_are_used():
    protocol = telling(lambda me, value: value if value // 100 == 543 else 0)
    protocol.worlds(
        lambda cast: st.integers(54300, 54399).map(lambda v: cast.with_inputs({"ann": v}))
    )
    assert bobs(protocol).verdict == "leak"


def test_what_the_observers_own_code_decrypts_is_in_its_view():
    prime, protocol = 2**127 - 1, Protocol("own-cipher")
    protocol.ideal(lambda world: {})

    @protocol.role("ann", holds=Integers(1, 65535))
    async def ann(me, value):
        public, nonce = (await me.receive("bob", Note)).value, me.random.below(prime)
        sealed = [pow(3, nonce, prime), (pow(public, nonce, prime) + value) % prime]
        await me.send("bob", Note(sealed))

    @protocol.role("bob")
    async def bob(me):
        secret = me.random.below(prime)
        await me.send("ann", Note(pow(3, secret, prime)))
        hint, sealed = (await me.receive("ann", Note)).value
        opened = (sealed - pow(hint, secret, prime)) % prime
        assert opened > 0

    [finding] = bobs(protocol).findings
    assert (finding.message, finding.sender) == ("Note", "ann")
    assert "variable opened" in finding.test


def test_a_short_mask_from_a_shared_seed_is_found():
    def masked(bits):
        return telling(lambda me, value: value + whosaw.Random(me.random.bytes(32)).below(2**bits))

    assert [finding.kind for finding in bobs(masked(36)).findings] == ["short-mask"]
    assert bobs(masked(57)).verdict == "nothing-found"


def test_about_blames_a_leak_of_another_party_only_where_the_outputs_tie_the_two():
    def protocol(output):
        three = Protocol("three")
        three.ideal(lambda world: {"bob": output(world.inputs["ann"], world.inputs["cy"])})

        @three.role("ann", holds=VALUE)
        async def ann(me, value):
            await me.send("cy", Note(value))

        @three.role("cy", holds=VALUE)
        async def cy(me, value):
            await me.send(
                "bob", Note([output((await me.receive("ann", Note)).value, value), value])
            )

        @three.role("bob")
        async def bob(me):
            return (await me.receive("cy", Note)).value[0]

        return three

    assert bobs(protocol(lambda ann, cy: ann % 2), about="ann").verdict == "nothing-found"
    [finding] = bobs(protocol(lambda ann, cy: ann + cy), about="ann").findings
    assert finding.about == ["ann", "cy"]


def test_an_input_of_private_length_is_never_called_determined():
    rows = Integers(0, 99, shape=(None, None), private_length=True)
    protocol = telling(
        lambda me, v: v, learns=lambda v: v[:2], conclude=lambda v: v[:2], holds=rows
    )
    assert bobs(protocol, [[1], [2]], effort=1).verdict == "leak"
