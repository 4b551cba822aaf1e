"""Scenario files: their settings, their errors, and dealing a data set out."""

from fractions import Fraction

import pytest

import whosaw
from whosaw import BadInput, load_scenario
from whosaw.scenario.file import ScenarioFile

PROTOCOLS = """
from fractions import Fraction
from typing import Literal
from whosaw import *

class Bounds(Params):
    min: float
    max: float

class Shops(Params):
    users: list[int | str] | Literal["shared"]
    items: list[int | str]
    queries: list[tuple[int | str, int | str]] = []
    columns: dict[str, Bounds | list[str]] = {}
    support: Fraction = Fraction(0)

    def __post_init__(self):
        if not self.queries:
            raise ValueError("give some queries")

shops = Protocol("shops", params=Shops)

@shops.role("shop", holds=lambda params: Ratings(params.users, params.items), many=2)
async def shop(me, ratings):
    return len(ratings)

@shops.discloses("counts", to="shop")
def counts(world):
    return [len(ratings) for ratings in world.inputs.values()]

sites = Protocol("sites")
shape = dict(columns={"x": Integers(0, 99)}, label="y", classes=[0, 1])

@sites.role("site", holds=Table(**shape), many=True)
async def site(me, rows): ...

@sites.role("querier", holds=Table(**shape, labelled=False))
async def querier(me, rows): ...
"""

SHOPS = """protocol = "p.py:shops"

[params]
users = { from = 1, to = 10 }
items = ["007", 7]
queries = [[1, 7]]

[parties.ann]
role = "shop"
operator = "acme"
holds.file = "ann.csv"

[parties."Bö b"]
role = "shop"
holds.value = [[2, "007", 5]]

[privacy]
coalitions = [["ann", "Bö b"]]
accept = []
"""

DEALT = """protocol = "p.py:shops"
params = { users = { from = 1, to = 10 }, items = { from = 1, to = 10 } }
parties = { a.role = "shop", b.role = "shop" }
[deal]
file = "public/all.csv"
density = 60
test = { fraction = 0.1, first = 4, param = "queries" }
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    def write(text, name="s.toml"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    write(PROTOCOLS, "p.py")
    write("1,7,3\n1,007,4\n", "ann.csv")
    cells = [(user, item) for user in range(1, 11) for item in range(1, 11)]
    write("".join(f"{u},{i},{u * i % 5 + 1}\n" for u, i in cells), "data/public/all.csv")
    monkeypatch.setenv("WHOSAW_DATA", str(tmp_path / "data"))
    return write


def test_a_scenario_runs(write):
    file = write("\ufeff" + SHOPS.replace("\n", "\r\n"))
    scenario = load_scenario(file)
    assert scenario.policy.operators == {"ann": "acme"}
    assert scenario.policy.coalitions == [["ann", "Bö b"]]
    assert [disclosure.name for disclosure in scenario.unaccepted()] == ["counts"]
    assert whosaw.run(file).outputs == {"ann": 2, "Bö b": 1}
    assert not load_scenario(
        write(SHOPS.replace("accept = []", 'accept = ["counts"]'))
    ).unaccepted()


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("protocol =", "protocl =", 1, "unknown key 'protocl'; did you mean 'protocol'"),
        ("p.py:shops", "secure-sun", 1, "did you mean 'secure-sum'"),
        ("p.py:shops", "q.py:shops", 1, "cannot read"),
        ("items =", "itmes =", 5, "did you mean 'items'"),
        ('["007", 7]', "[007]", 5, "not valid TOML.*quotes"),
        ('["007", 7]', "5", 5, "parameter items"),
        ('["007", 7]', '"items.txt"', 5, "items.txt is not beside the scenario"),
        ('["007", 7]', "[" * 40 + "]" * 40, 5, "nested"),
        ('["007", 7]', "[" * 5000 + "]" * 5000, None, "nested"),
        ("items =", "a." * 5000 + "a =", 5, "nested"),
        ("to = 10", "to = 100_000_000_000", 4, "at most 10,000,000"),
        ("to = 10", "too = 10", 4, "did you mean 'to'"),
        ("[[1, 7]]", "[]", 3, "give some queries"),
        ('role = "shop"\nop', 'role = "shoe"\nop', 9, "did you mean 'shop'"),
        ('role = "shop"\nop', "op", 8, "missing key `role`"),
        ("operator", "Operator", 10, "did you mean 'operator'"),
        ("ann.csv", "an.csv", 11, "cannot read .*an.csv"),
        ("holds.file", "holds.fiel", 11, "did you mean 'file'"),
        ("holds.file", "holds", 11, "write holds.value"),
        ('holds.file = "ann.csv"', "", 8, "ann has no input"),
        ('.csv"', '.csv"\nholds.duplicate = "last"', 12, "did you mean 'duplicates'"),
        ('.csv"', '.csv"\nholds.duplicates = "lst"', 12, "did you mean 'last'"),
        ('.csv"', '.csv"\nholds.value = []', 11, "one of holds.value and holds.file"),
        ('"007", 5]]', '"007", 6]]', 15, "Bö b's input: row 1, column 3: 6 is outside"),
        ("parties.ann", 'parties."../ann"', 8, "cannot name a party"),
        ('[["ann",', '[["anne",', 18, "did you mean 'ann'"),
        ("accept = []", 'accept = ["count"]', 19, "did you mean 'counts'"),
        ("accept = []", 'accept = "counts"', 19, "accept: expected `array`"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_error_names_file_line_and_cause(write, old, new, line, cause):
    assert old in SHOPS
    file = write(SHOPS.replace(old, new, 1))
    with pytest.raises(BadInput, match=cause) as caught:
        load_scenario(file)
    assert (caught.value.file, caught.value.line) == (file, line)


def test_an_error_in_a_data_file_names_that_file(write):
    data = write("1,7,3\n11,7,3\n", "ann.csv")
    with pytest.raises(BadInput, match="unknown user 11") as caught:
        load_scenario(write(SHOPS))
    assert (caught.value.file, caught.value.line) == (data, 2)


def test_files_stand_for_lists(write):
    write("Items\n007\n7\nrye bread\n", "items.txt")
    write("Item;User\n007;1\n7;2\n", "queries.csv")
    write("clerk, cook\n", "jobs.csv")
    changes = {
        "users": {
            "file": "public/all.csv",
            "column": 1,
            "distinct": True,
            "from": None,
            "to": None,
        },
        "items": "items.txt",
        "queries": {"file": "queries.csv"},
        "columns": {"job": {"file": "jobs.csv"}, "file": {"min": 0, "max": 1}},
        "support": 0.07,
    }
    params = ScenarioFile(write(SHOPS), {"params": changes}).load().world.params
    assert params.users == list(range(1, 11))
    assert params.items == ["007", 7, "rye bread"]
    assert params.queries == [(1, "007"), (2, 7)]
    assert params.columns["job"] == ["clerk", "cook"]
    assert params.support == Fraction(7, 100)


def test_one_party_loads_its_own_input_alone(write):
    own = write("3,7,1\n", "elsewhere.csv")
    file = write(SHOPS.replace("ann.csv", "absent.csv").replace("holds.value", "#"))
    world = ScenarioFile(file).load(only=["Bö b"], files={"Bö b": own}).world
    assert list(world.roles) == ["ann", "Bö b"]
    assert {name: table.triples() for name, table in world.inputs.items()} == {"Bö b": [(3, 7, 1)]}


def pairs(table):
    return {(user, item) for user, item, _ in table.triples()}


def test_dealing_by_density_overlaps_and_holds_the_test_out(write):
    file = ScenarioFile(write(DEALT))
    scenario = file.load()
    a, b = map(pairs, scenario.world.inputs.values())
    queries = scenario.world.params.queries
    assert len(a) == len(b) == 54
    assert 18 <= len(a & b) < 54
    assert len(queries) == 4
    assert not set(queries) & (a | b)
    assert scenario.answers == [user * item % 5 + 1 for user, item in queries]
    assert file.load().world.inputs == scenario.world.inputs
    assert file.load(deal={"seed": 1}).world.inputs != scenario.world.inputs


def test_dealing_by_rows_to_new_parties_and_a_querier(write):
    write("".join(f"{x % 2};{x}\n" for x in range(20)), "rows.csv")
    text = """protocol = "p.py:sites"
    parties.q.role = "querier"
    deal = { file = "rows.csv", role = "site", count = 3, columns.y = 1, test.rows = 5 }"""
    file = ScenarioFile(write(text))
    scenario = file.load(deal={"test": {"party": "q"}})
    held = {name: rows["x"].tolist() for name, rows in scenario.world.inputs.items()}
    assert {name: len(x) for name, x in held.items()} == {
        "site1": 5,
        "site2": 5,
        "site3": 5,
        "q": 5,
    }
    assert sorted(x for hand in held.values() for x in hand) == list(range(20))
    assert scenario.world.inputs["q"].label is None
    assert scenario.answers == [x % 2 for x in held["q"]]
    test = {"party": "q", "file": "rows.csv", "rows": None, "first": 2}
    inputs = file.load(deal={"rows": 2, "shuffle": False, "test": test}).world.inputs
    assert [rows["x"].tolist() for rows in inputs.values()] == [[0, 1], [2, 3], [4, 5], [0, 1]]


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("all.csv", "none.csv", 5, "WHOSAW_DATA"),
        ("density", "densty", 6, "did you mean 'density'"),
        ("= 60", "= 0.6", 4, "percentage"),
        ("density = 60", "rows = 50", 6, "would need 100 rows, and there are 90"),
        ("density = 60", 'to = ["a", "c"]', 6, "unknown party"),
        ("fraction", "fracton", 7, "did you mean 'fraction'"),
    ],
)
def test_a_bad_deal(write, old, new, line, cause):
    with pytest.raises(BadInput, match=cause) as caught:
        load_scenario(write(DEALT.replace(old, new)))
    assert caught.value.line == line
