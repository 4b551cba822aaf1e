"""Drafting, running, saving and sweeping, through the command line."""

import csv
import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

from classifiers.tools import SCENARIOS, made_up, run
from cli.conftest import whosaw as whosaw
from whosaw import load_scenario

CLEAN = "age,job,repaid\n52,clerk,yes\n23,cook,no\n47,cook,yes\n31,,no\n"
DRAFTED = {
    "label": "repaid",
    "classes": ["no", "yes"],
    "columns": {"age": {"min": 0, "max": 90}, "job": ["clerk", "cook"]},
}


def draft(whosaw, text, *options, protocol="naive-bayes"):
    Path("sample.csv").write_text(text)
    return whosaw("draft", protocol, "sample.csv", *options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN, []),
        ("\ufeffLoans in 2020\n\n" + CLEAN.replace(",", ";").replace("\n", "\r\n\r\n"), []),
        (CLEAN.replace("47,cook", "47,COOK").replace("31,", "31,?"), []),
        (
            "repaid\tage\tjob\nyes\t52\tclerk\nno\t23\tcook\nyes\t47\tcook\nno\t31\t\n",
            ["--label", 1],
        ),
        (
            "age,repaid,job\n52,yes,clerk\n23,no,cook\n47,yes,cook\n31,no,NA\n",
            ["--label", "Repaid"],
        ),
        (",age,job,repaid\n0,52,clerk,yes\n1,23,cook,no\n2,47,cook,yes\n3,31,,no\n", []),
        ("id,age,job,repaid\n7,52,clerk,yes\n8,23,cook,no\n9,47,cook,yes\n4,31,,no\n", []),
    ],
    ids=["clean", "titled", "cased", "first", "middle", "indexed", "ids"],
)
def test_a_table_drafts_alike_however_it_was_saved(whosaw, text, options):
    result = draft(whosaw, text, *options, "--out", "draft.toml")
    assert result.status == 0, result.err
    assert tomllib.loads(Path("draft.toml").read_text())["params"] == DRAFTED
    rows = load_scenario("draft.toml").world.inputs["site1"]
    assert rows.values("job") == ["clerk", "cook", "cook", None]


@pytest.mark.parametrize("protocol", ["naive-bayes", "nearest-neighbours-published"])
def test_a_draft_without_headings_runs_and_saves_its_labels(whosaw, protocol):
    text = "".join(
        f"person{n},{'rg'[n % 2]},{n % 2 + n / 100},{'=a' if n % 2 else 'b'}\n" for n in range(30)
    )
    result = draft(whosaw, text, "--out", "draft.toml", protocol=protocol)
    assert "looks like an id" in result.err
    assert "person" not in Path("draft.toml").read_text()
    assert whosaw("run", "draft.toml", "--save", "labels.csv").status == 0
    with Path("labels.csv").open() as file:
        assert list(csv.reader(file))[:3] == [["row", "class"], ["1", "b"], ["2", "'=a"]]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (CLEAN, ["--label", "repayd"], "did you mean 'repaid'"),
        ("age,repaid\n", [], "no row"),
        ("repaid\nyes\nno\nyes\n", [], "at least one more column"),
        ("a,a,b\n1,2,x\n", [], "two columns are headed 'a'"),
        ("a,b\n" + "".join(f"{n},{n}.5\n" for n in range(50)), [], "--label"),
        ("a,b\n" + "".join(f"{n},x\n" for n in range(50)) + "1O,y\n", [], "'1O' is no number"),
    ],
    ids=["label", "empty", "lone", "twice", "continuous", "typo"],
)
def test_a_sample_that_cannot_be_drafted_names_the_cause(whosaw, text, options, cause):
    result = draft(whosaw, text, *options)
    assert result.status == 2
    assert cause in result.err


@pytest.mark.parametrize(
    ("row", "cause"),
    [("200,cook,no", "column 'age': 200 is outside 0 to 90"), ("20,chef,no", "column 'job'")],
)
def test_a_stray_value_is_named_by_file_line_and_column(whosaw, row, cause):
    draft(whosaw, CLEAN, "--out", "draft.toml")
    Path("sample.csv").write_text(f"{CLEAN}{row}\n")
    result = whosaw("run", "draft.toml")
    assert result.status == 2
    assert "sample.csv:6" in result.err
    assert cause in result.err


@pytest.mark.parametrize(
    ("name", "classes", "count"),
    [
        ("adult/adult.data", ["<=50K", ">50K"], 14),
        ("breast-cancer-wisconsin/breast-cancer-wisconsin.data", [2, 4], 10),
        ("spectf/SPECTF.train", [0, 1], 44),
    ],
)
def test_public_files_draft_as_they_come(whosaw, data, name, classes, count):
    params = tomllib.loads(whosaw("draft", "naive-bayes", data / name).out)["params"]
    assert (params["classes"], len(params["columns"])) == (classes, count)


def test_data_frames_with_flags_and_categories():
    frame = made_up(40, 1, gaps=0)
    flagged = frame.assign(**{"class": frame["class"] == "a", "big": frame["huge"] > 0})
    params = {"columns": {"big": [False, True], "grade": [1, 2, 3, 4]}, "classes": [False, True]}
    site = flagged.astype({"grade": "category"})
    result = run("naive-bayes", [site, site], flagged, params)
    assert np.mean(result.outputs["querier"] == flagged["class"]) > 0.7


def test_the_masters_weights_are_those_of_table_1(whosaw):
    result = whosaw("run", SCENARIOS / "naive-bayes-published-table-1.toml", "--out", "r", "--json")
    assert json.loads(result.out)["outputs"]["querier"] == ["c"]
    assert whosaw("show", "r", "--notes").out == "master: weights = [[0, -2, 4, 2]]\n"
    assert whosaw("show", "r", "--notes", "--step", "keys").out == ""
    assert whosaw("replay", "r").status == 0


@pytest.mark.parametrize(
    "name", ["naive-bayes", "naive-bayes-published", "nearest-neighbours-published"]
)
def test_the_small_scenarios(whosaw, name):
    result = whosaw("run", SCENARIOS / f"{name}.toml", "--json")
    assert json.loads(result.out)["outputs"]["querier"] == ["yes", "no", "no"]


def test_the_sweep_pools_both_spectf_files(whosaw, data):
    world = load_scenario(SCENARIOS / "naive-bayes-published-spectf.toml").world
    assert sum(map(len, world.inputs.values())) == 80 + 187
    options = "--only", "table-4", "--trials", 2, "--workers", 1
    result = whosaw("sweep", SCENARIOS / "naive-bayes-tables.toml", *options)
    assert result.status == 0
    assert "90.90" in result.out
