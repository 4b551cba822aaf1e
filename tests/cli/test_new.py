"""The starter, and what an installation needs for it."""

import runpy
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from whosaw import audit

ROOT = Path(__file__).parents[2]


def test_the_starter_runs_and_passes_its_tests(whosaw):
    made = whosaw("new", "my study")
    assert made.status == 0
    assert "cd 'my study'" in made.out
    assert whosaw("run", "my study/scenario.toml").out == "north, east, south, west: 2100\n"
    tests = runpy.run_path("my study/test_protocol.py")
    tests["test_it_computes_its_ideal"]()
    tests["test_nobody_learns_more"]()


def test_the_change_that_the_starter_suggests_is_caught(whosaw):
    whosaw("new", ".")
    code = Path("protocol.py")
    code.write_text(code.read_text().replace("random.below(MODULUS)", "random.below(100)"))
    assert audit("scenario.toml", observers=["north"], effort=0.25).verdict == "leak"


@pytest.mark.parametrize("folder", [".", "scenario.toml"])
def test_nothing_is_overwritten(whosaw, tmp_path, folder):
    Path("scenario.toml").write_text("mine")
    assert whosaw("new", folder).status == 2
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"scenario.toml": "mine"}


def test_another_packages_protocol_is_listed(whosaw, tmp_path, monkeypatch):
    whosaw("new", ".")
    Path("protocol.py").rename("clinics.py")
    (record := Path("clinics-1.0.dist-info")).mkdir()
    (record / "METADATA").write_text("Name: clinics\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[whosaw.protocols]\ncase-tally = clinics:tally\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert ["case-tally", "clinic"] in [
        line.split()[:2] for line in whosaw("list").out.splitlines()
    ]


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    sources = {
        file.relative_to(ROOT / top).as_posix()
        for top in ("framework", "protocols")
        for file in (ROOT / top).rglob("*")
        if file.suffix in (".py", ".pyi", ".toml", ".html", ".css")
    }
    assert {"whosaw/cli/starter/scenario.toml", "whosaw/report/html/templates/page.css"} <= sources
    assert sources <= packed
