import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SUM = Path(__file__).parents[2] / "scenarios" / "secure-sum.toml"

ECHO = """
from whosaw import *

echo = Protocol("echo")

class Word(Message):
    text: str

@echo.role("speaker", holds=Text())
async def speaker(me, text):
    print("chatter")
    with me.step("speak"):
        await me.send("bo", Word(text))
    return 1 // (text != "crash") and None

@echo.role("listener")
async def listener(me):
    with me.step("speak"):
        return (await me.receive("al", Word)).text

@echo.discloses("length", to="listener")
def length(world):
    return len(world.inputs["al"])
"""


def echo(text, top=""):
    Path("echo.py").write_text(ECHO)
    parties = f'al = {{role = "speaker", holds.value = {json.dumps(text)}}}\nbo.role = "listener"'
    Path("echo.toml").write_text(f'protocol = "echo.py:echo"\n{top}\n[parties]\n{parties}\n')
    return "echo.toml"


def test_run_verify_replay(whosaw):
    result = json.loads(whosaw("run", SUM, "--json").out)
    assert result["outputs"] == dict.fromkeys(["ann", "bob", "cy", "di"], 20280)
    assert result["rounds"] == 3
    assert result["bytes"] > 0
    assert Path(result["folder"]).parent == Path("runs")
    assert whosaw("verify", result["folder"]).status == 0
    alone = whosaw("replay", Path(result["folder"], "bob.transcript"), "--json")
    assert json.loads(alone.out)["outputs"] == {"bob": 20280}


def test_no_run_is_overwritten(whosaw):
    assert whosaw("run", SUM).status == whosaw("run", SUM).status == 0
    first, _ = Path("runs").iterdir()
    before = {file: file.read_bytes() for file in first.iterdir()}
    assert whosaw("run", SUM, "--out", first).status == 2
    assert {file: file.read_bytes() for file in first.iterdir()} == before


def test_a_seed_repeats_a_run(whosaw):
    for out, seed in ("a", 1), ("b", 1), ("c", 2):
        whosaw("run", SUM, "--out", out, "--seed", seed)
    a, b, c = (Path(out, "ann.transcript").read_bytes() for out in "abc")
    assert a == b != c


def test_results_and_messages_are_kept_apart(whosaw):
    done = whosaw("run", echo("hi"))
    assert done.out == "al: no output\nbo: hi\n"
    assert "chatter" in done.err
    assert "discloses 'length' to bo" in done.err
    assert "discloses" not in whosaw("run", echo("hi", 'privacy.accept = ["length"]')).err


def test_bad_input_is_one_line_and_leaves_nothing(whosaw):
    done = whosaw("run", echo(5))
    assert (done.status, done.out) == (2, "")
    assert done.err.startswith("error: echo.toml:4: al's input: expected text")
    assert done.err.count("\n") == 1
    assert not Path("runs").exists()
    for command in "run", "show", "verify", "replay":
        assert whosaw(command, "absent").status == whosaw(command, ".").status == 2


def test_a_failed_run_names_its_party_and_stays_readable(whosaw):
    done = whosaw("run", echo("crash"), "--out", "out")
    assert (done.status, done.out) == (3, "")
    assert "al" in done.err
    assert "ZeroDivisionError" in done.err
    assert "sent to" in whosaw("show", "out").out
    assert whosaw("verify", "out").status == 3


def test_show_needs_no_secret_or_code_and_hides_values(whosaw):
    whosaw("run", echo("swordfish"), "--out", "out")
    for file in [Path("echo.py"), *Path("out").glob("*.secret")]:
        file.unlink()
    for options in [], ["--json"]:
        shown = whosaw("show", "out", *options)
        assert shown.status == 0
        assert "Word" in shown.out
        assert "swordfish" not in shown.out
        assert "swordfish" in whosaw("show", "out", "--values", *options).out
    assert "Word" in whosaw("show", "out", "--step", "speak").out
    assert "Word" not in whosaw("show", "out", "--step", "spea").out


def test_show_prints_what_precedes_the_damage(whosaw):
    whosaw("run", SUM, "--out", "out")
    file = Path("out/ann.transcript")
    file.write_bytes(file.read_bytes()[:-600])
    shown = whosaw("show", "out")
    assert shown.status == whosaw("verify", "out").status == 3
    assert "MaskSeed" in shown.out.partition("bob: holder")[0]
    assert "ann finished" not in shown.out
    assert "di finished" in shown.out
    assert "ann.transcript: record" in shown.err


def test_a_strangers_transcript_runs_no_code_unasked(whosaw):
    whosaw("run", echo("hi"), "--out", "out")
    assert whosaw("replay", "out").status == 0
    shutil.copytree("out", "copy", ignore=shutil.ignore_patterns("origin.json"))
    refused = whosaw("replay", "copy")
    assert refused.status == 2
    assert "--protocol" in refused.err
    assert whosaw("replay", "copy", "--protocol", "echo.py:echo").status == 0


def test_digests_only(whosaw):
    whosaw("run", echo("swordfish", "digests_only = true"), "--out", "a")
    whosaw("run", echo("swordfish"), "--out", "b", "--digests-only")
    for out in "ab":
        assert b"swordfish" not in Path(out, "bo.transcript").read_bytes()
        assert (whosaw("verify", out).status, whosaw("replay", out).status) == (0, 2)


def test_users_text_stays_text(whosaw):
    text = "\x1b[2J\x9b[bold]x[/bold]\u202e\r\nforged"
    outputs = [
        whosaw("run", echo(text), "--out", "out").out,
        whosaw("show", "out", "--values").out,
        whosaw("replay", "out", "--json").out,
        whosaw("run", "\x1b[2J[bold].toml").err,
    ]
    for output in outputs:
        assert "[bold]" in output
        assert "\nforged" not in output
        assert output.replace("\n", "").isprintable()
    assert json.loads(outputs[2])["outputs"]["bo"] == text


def test_list(whosaw):
    assert "secure-sum" in whosaw("list").out
    protocols = {
        entry["name"]: entry for entry in json.loads(whosaw("list", "--json").out)["protocols"]
    }
    assert protocols["secure-sum"]["roles"] == ["holder"]


@pytest.mark.parametrize(
    ("arguments", "unneeded"),
    [(["--help"], {"numpy", "trio", "rich"}), (["run", SUM], {"pandas", "scipy", "hypothesis"})],
)
def test_heavy_libraries_are_imported_only_when_needed(tmp_path, arguments, unneeded):
    command = [sys.executable, "-X", "importtime", "-m", "whosaw", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & unneeded


def test_a_closed_pipe_is_no_error_and_no_leak(whosaw):
    whosaw("run", SUM, "--out", "out")
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "whosaw", "show", "out"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")
