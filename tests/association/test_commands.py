"""Drafting, printing and saving, through the command line."""

import csv
import json
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from association.tools import EXAMPLE_RESULT
from whosaw import load_scenario
from whosaw.cli import main

SCENARIOS = Path(__file__).parents[2] / "scenarios"
EXAMPLE = SCENARIOS / "association-rules.toml"
BASKETS = [["bread", "whole milk"], ["bread", "jam", "whole milk"], ["jam"]]


@pytest.fixture
def whosaw(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return call


def drafted(whosaw, text, *options, protocol="association-rules"):
    Path("sample.csv").write_text(text)
    result = whosaw("draft", protocol, "sample.csv", *options)
    assert result.status == 0, result.err
    Path("elsewhere").mkdir()
    (scenario := Path("elsewhere/draft.toml")).write_text(result.out)
    return scenario


def saved_rows(whosaw, scenario):
    assert whosaw("run", scenario, "--save", "result.csv").status == 0
    with Path("result.csv").open(newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_example_prints_as_tables_and_saves_as_its_mapping(whosaw):
    printed = whosaw("run", EXAMPLE, "--save", "result.json").out
    assert "  rules (2):\n    if  then\n    i1  i3\n    i3  i1\n" in printed
    assert json.loads(Path("result.json").read_text()) == EXAMPLE_RESULT


def test_csv_is_one_rectangle(whosaw):
    rows = saved_rows(whosaw, EXAMPLE)
    assert rows[3] == {"table": "itemsets", "items": '["i1","i3"]', "if": "", "then": ""}
    assert rows[5] == {"table": "rules", "items": "", "if": '["i3"]', "then": '["i1"]'}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("old.csv", "exists"), ("new.xlsx", ".csv or .json"), ("no/x.csv", "folder")],
)
def test_a_bad_target_is_refused_before_the_run(whosaw, name, cause):
    Path("old.csv").write_text("mine")
    result = whosaw("run", EXAMPLE, "--save", name)
    assert (result.status, cause in result.err) == (2, True)
    assert Path("old.csv").read_text() == "mine"
    assert not Path("runs").exists()


def test_any_output_saves_and_its_text_is_no_formula(whosaw):
    Path("say.py").write_text(
        "from whosaw import *\n"
        "say = Protocol('say')\n"
        "@say.role('speaker', count=2)\n"
        "async def speaker(me):\n"
        "    return [{'=who': me.name, 'said': '=1+1', 'number': -2}]\n"
    )
    parties = "parties = { a = { role = 'speaker' }, b = { role = 'speaker' } }"
    Path("say.toml").write_text(f"protocol = 'say.py:say'\n{parties}")
    assert saved_rows(whosaw, "say.toml") == [
        {"party": name, "'=who": name, "said": "'=1+1", "number": "-2"} for name in "ab"
    ]


@pytest.mark.parametrize(
    "text",
    [
        "bread,whole milk\nbread,jam,whole milk\njam\n",
        "Sales of March 2024\n\nbread;whole milk\r\n\r\nBread;jam ;whole milk;bread\r\njam\n",
        "item1,item2,item3\nbread,whole milk,\nbread,jam,whole milk\njam,,\n",
        "Order ID,Product\n7,bread\n7,whole milk\n8,bread\n8,jam\n8,whole milk\n9,jam\n",
        "T7\tbread\nT7\twhole milk\nT8\tbread\nT8\tjam\nT8\twhole milk\nT9\tjam\n",
        "bread,jam,whole milk\n1,0,1\n1,1,1\n0,1,0\n",
        "Sales\ntid;bread;jam;whole milk\n1;yes;no;yes\n2;yes;yes;yes\n3;no;yes;no\n",
    ],
)
def test_a_draft_reads_baskets_as_people_keep_them(whosaw, text):
    world = load_scenario(drafted(whosaw, text)).world
    assert world.params.items == ["bread", "jam", "whole milk"]
    assert list(world.inputs["owner"]) == BASKETS


@pytest.mark.parametrize(
    ("text", "baskets"),
    [
        ("1 2 \n3 \n", [[1, 2], [3]]),
        ("3\n3 4 5\n5 6\n2 1", [[3], [3, 4, 5], [5, 6], [1, 2]]),
        ("1,0,1\n0,1,0\n", [[1, 3], [2]]),
        ("a b\nb", [["a", "b"], ["b"]]),
    ],
)
def test_a_draft_of_bare_files(whosaw, text, baskets):
    assert list(load_scenario(drafted(whosaw, text)).world.inputs["owner"]) == baskets


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2\n1,3\n2,3\n", "`layout`"),
        ("red blush wine\nbread,jam\n", "`header`"),
        ("Member,Date,itemDescription\n7,2015-07-21,jam\n7,2015-07-21,tea\n", "`header`"),
        ("\n\n", "nothing in it"),
    ],
)
def test_an_ambiguous_sample_is_refused(whosaw, text, cause):
    Path("sample.csv").write_text(text)
    result = whosaw("draft", "association-rules", "sample.csv")
    assert (result.status, result.out, cause in result.err) == (2, "", True)


def test_reader_options_settle_a_sample(whosaw):
    scenario = drafted(whosaw, "1,2\n1,3\n2,3\n", "--read", "layout=pairs")
    assert list(load_scenario(scenario).world.inputs["owner"]) == [[2, 3], [3]]


def test_odd_items_survive_the_draft_the_run_and_the_spreadsheet(whosaw):
    items = ['=cmd"x', "back\\slash", "esc\x1b[2J", "né\u00a0e", "007"]
    line = ",".join('"' + item.replace('"', '""') + '"' for item in items)
    rows = saved_rows(whosaw, drafted(whosaw, f"{line}\n" * 2))
    assert {item for row in rows[:5] for item in json.loads(row["items"])} == set(items)


def test_a_draft_says_what_becomes_public_and_accepts_nothing(whosaw):
    Path("wide.dat").write_text("\n".join(f"0 {n} {n + 1}" for n in range(1, 2000)))
    result = whosaw("draft", "association-rules", "wide.dat", "--out", "draft.toml")
    draft = tomllib.loads(text := Path("draft.toml").read_text())
    assert (draft["params"]["prune"], draft["privacy"]) == (True, {"accept": []})
    for fact in ("2,001 items", "1999", "search-shape"):
        assert fact in result.err
        assert fact in text
    assert whosaw("run", "draft.toml").status == 0
    assert whosaw("draft", "association-rules", "wide.dat", "--out", "draft.toml").status == 2


def test_an_unknown_item_is_named_or_else_skipped_and_counted(whosaw):
    scenario = drafted(whosaw, "bread,jam,tea\nbread\n")
    Path("sample.csv").write_text("bread,jam,tea\nbread,kale\n")
    refused = whosaw("run", scenario)
    assert (refused.status, "kale" in refused.err) == (2, True)
    scenario.write_text(
        scenario.read_text().replace("holds.file", 'holds.unknown="skip"\nholds.file')
    )
    assert "skipped 1 of 5" in whosaw("run", scenario).err


def test_a_draft_of_ratings(whosaw):
    text = "user,item,rating\nu1,a,4.5\nu1,b,3\nu2,b,2\n"
    params = load_scenario(drafted(whosaw, text, protocol="slope-one-published")).world.params
    assert (params.users, params.items) == (["u1", "u2"], ["a", "b"])
    assert (params.scale, params.step) == ((2, 4.5), 0.5)


def test_a_protocol_with_no_required_parameter_needs_no_hook(whosaw):
    assert whosaw("run", drafted(whosaw, "12\n", protocol="secure-sum")).status == 0
