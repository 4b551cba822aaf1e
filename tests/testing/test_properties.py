import re
from hashlib import sha256
from pathlib import Path

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import whosaw
from runtime import tools
from runtime.tools import SALARIES, Number, relay
from whosaw import BadInput, Integers, Params, Protocol, World
from whosaw.testing import assert_matches_ideal, assert_no_leak, assert_order_independent, worlds

CHECKS = [assert_matches_ideal, assert_order_independent]


def collecting(combine, *, holds=None, ideal=sum, any_order=False):
    """Sites send their values in clear to a hub, which combines them."""
    protocol = Protocol("collect")

    @protocol.role("site", holds=holds or Integers(0, 1_000_000), many=True)
    async def site(me, value):
        await me.send("hub", tools.Anything(value))

    @protocol.role("hub")
    async def hub(me):
        sites = me.parties("site")
        heard = [await me.receive_any(sites if any_order else [s], tools.Anything) for s in sites]
        return combine([message.value for _, message in heard])

    protocol.ideal(lambda world: {"hub": ideal(list(world.inputs.values()))})
    return protocol


def complaint(check, *arguments, **options):
    with pytest.raises(AssertionError) as caught:
        check(*arguments, **options)
    return str(caught.value)


def held(text):
    return re.findall(r"\(site\) holds (.*)", text)


@pytest.fixture
def scenario(tmp_path):
    parties = (f'[parties.{n}]\nrole = "member"\nholds.value = {v}\n' for n, v in SALARIES.items())
    file = tmp_path / "relay.toml"
    file.write_text(f'protocol = "{Path(tools.__file__)}:relay"\n' + "".join(parties))
    return file


@pytest.mark.parametrize("check", CHECKS)
def test_one_line_takes_a_protocol_a_name_or_a_scenario(check, scenario):
    for source in (relay, "secure-sum", scenario):
        check(source, examples=8)


async def test_one_line_works_under_trio():
    assert_matches_ideal(relay, examples=5)
    assert "should be" in complaint(assert_matches_ideal, collecting(max))


@settings(max_examples=3)
@given(worlds(relay))
def test_one_line_works_inside_given(world):
    for check in CHECKS:
        check(relay, world)
        check(relay, examples=2)
    assert_no_leak(scaled, examples=2, real=True, workers=1)


def test_an_overflow_shrinks_to_its_threshold():
    text = complaint(assert_matches_ideal, collecting(lambda values: sum(values) % 999_999))
    assert "hub's output is 0, but should be 999999" in text
    assert sum(map(int, held(text))) == 999_999


@pytest.mark.parametrize(
    ("combine", "smallest"),
    [
        (lambda values: sum(values[:3]), ["0", "0", "0", "1"]),
        (lambda values: sum(set(values)), ["1", "1"]),
        (lambda values: sum(values) * values[0] // values[0], ["0"]),
    ],
)
def test_failures_shrink_to_a_minimal_world(combine, smallest):
    assert held(complaint(assert_matches_ideal, collecting(combine), examples=100)) == smallest


def test_arrays_shrink_and_the_differing_cell_is_named():
    holds = Integers(-50, 50, shape=(None,))
    protocol = collecting(
        lambda arrays: abs(arrays[0]), holds=holds, ideal=lambda arrays: arrays[0]
    )
    text = complaint(assert_matches_ideal, protocol)
    assert "hub's output[0] is 1, but should be -1" in text
    assert held(text) == ["[-1]"]


def test_floats_are_exact_unless_a_tolerance_is_given():
    protocol = collecting(lambda values: sum(values) + 1e-9)
    assert "should be" in complaint(assert_matches_ideal, protocol, [1])
    assert_matches_ideal(protocol, [1], tolerance=1e-6)


def test_a_check_that_tested_nothing_fails():
    protocol = collecting(sum, ideal=lambda values: 1 // 0)
    assert "`ideal` raises ZeroDivisionError" in complaint(
        assert_matches_ideal, protocol, examples=1
    )


def test_dependence_on_order_is_found_and_placed():
    assert_order_independent(collecting(sum, any_order=True))
    text = complaint(assert_order_independent, collecting(lambda v: v[0], any_order=True))
    assert sorted(held(text)) == ["0", "1"]
    assert re.search(r"At test_properties.py:\d+, outside any step, hub read", text)


def digest(values):
    return sha256(repr(values).encode()).hexdigest()


def test_leaks_and_inconclusive_audits_fail():
    assert_no_leak(relay, observers=["member2"], effort=0.2, workers=1)
    options = {"observers": ["hub"], "effort": 0.2, "workers": 1}
    assert "collect leaks" in complaint(assert_no_leak, collecting(sum), **options)
    pinned = collecting(digest, holds=Integers(0, 2**60), ideal=digest)
    assert "inconclusive" in complaint(assert_no_leak, pinned, **options)


def test_worlds_vary_the_parties_and_reach_the_bounds():
    options = {"settings": settings(max_examples=300, phases=[Phase.generate])}
    assert len(find(worlds(relay), lambda world: True).roles) == 2
    crowd = find(worlds(relay), lambda world: sum(world.inputs.values()) == 5_000_000, **options)
    assert len(crowd.roles) == 5


@pytest.mark.parametrize(("real", "covered"), [(False, True), (["it"], False), (True, False)])
def test_stand_ins_are_used_unless_the_real_thing_is_asked_for(real, covered):
    async def ann(me):
        return me.stand_ins is not None and me.stand_ins.covers("it")

    protocol = tools.cast(ann=ann)
    protocol.ideal(lambda world: {"ann": covered})
    assert_matches_ideal(protocol, real=real, examples=1)


class Scaling(Params):
    factor: int
    offset: int = 0


scaled = Protocol("scaled", params=Scaling)


@scaled.role("holder", holds=lambda params: Integers(0, params.factor))
async def holder(me, value):
    await me.send(me.name, Number(value))
    return (await me.receive(me.name, Number)).value * me.params.factor


@scaled.worlds
def small_factors():
    return st.integers(1, 5).map(lambda n: World(roles={"x": "holder"}, params={"factor": n}))


scaled.ideal(lambda w: {p: v * w.params.factor + w.params.offset for p, v in w.inputs.items()})


def test_a_protocols_own_worlds_supply_parameters_and_the_caller_overrides_them():
    assert_matches_ideal(scaled)
    text = complaint(assert_matches_ideal, scaled, params={"offset": 2}, roles={"eve": "holder"})
    assert "eve (holder) holds 0\n  params: {'factor': 1, 'offset': 2}" in text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"exmples": 1}, "did you mean"),
        ({"examples": 0}, "at least 1"),
        ({"params": {"x": 1}}, "x"),
    ],
)
def test_options_are_checked(options, cause):
    with pytest.raises(BadInput, match=cause):
        whosaw.testing.assert_matches_ideal(relay, **options)
