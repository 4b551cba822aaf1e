"""`whosaw audit` on the shipped ring, from a scenario, a folder and one transcript."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import whosaw
from audit.tools import bobs, telling
from whosaw.runtime import workers

SCENARIOS = Path(__file__).parents[2] / "scenarios"
SALARIES = ["52300", "41750", "61900", "39400"]


def command(*words, cwd=None):
    line = [sys.executable, "-m", "whosaw", *map(str, words)]
    return subprocess.run(line, capture_output=True, text=True, cwd=cwd, check=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("ring") / "run"
    whosaw.run(SCENARIOS / "ring.toml", out=out)
    return out


@pytest.fixture(scope="module")
def report(folder):
    done = command("audit", folder, "--json", "--effort", "0.5")
    assert done.returncode == 1, done.stderr
    return json.loads(done.stdout)


def test_parties_alone_are_cleared_and_neighbours_are_not(report):
    verdicts = {tuple(o["parties"]): o["verdict"] for o in report["observers"]}
    alone = {(name,): "nothing-found" for name in ("amy", "ben", "cal", "dot", "network")}
    assert verdicts == {**alone, ("ben", "dot"): "leak"}
    assert (report["verdict"], report["must_not_collude"]) == ("leak", [["ben", "dot"]])
    assert any("The sum of all salaries" in words for words in report["observers"][0]["allowed"])


def test_a_finding_says_what_to_fix_and_how_to_see_it_again(report):
    [finding] = [finding for o in report["observers"] for finding in o["findings"]]
    assert "cal" in finding["about"]
    place = finding["message"], finding["field"], finding["step"]
    assert place == ("Subtotal", "masked", "round the ring")
    file, number = finding["line"].split(":")
    assert "me.send(following" in (SCENARIOS / file).read_text().splitlines()[int(number) - 1]
    assert sorted(sum(twin.values()) for twin in finding["twins"]) == [1, 1]
    assert finding["reliability"]["p_value"] < 1e-6
    again = command(*shlex.split(finding["reproduce"])[1:], "--json")
    assert json.loads(again.stdout)["observers"][0]["findings"] == [finding]


def test_the_salary_between_neighbours_is_recovered_but_shown_only_on_request(folder, report):
    [pair] = [o for o in report["observers"] if o["parties"] == ["ben", "dot"]]
    [score] = [r for r in pair["reconstructions"] if r["about"] == "cal"]
    assert (score["recovered"], score["held"], score["from_outputs"]) == (1, 1, 0)
    text = command("audit", folder, "--observer", "ben,dot").stdout
    assert "recovers 1 of 1 of cal's values" in text
    assert not any(salary in text or salary in json.dumps(report) for salary in SALARIES)
    assert "61900" in command("audit", folder, "--observer", "ben,dot", "--reveal").stdout


def test_the_attack_needs_only_the_observers_own_files(folder, tmp_path):
    for file in [*folder.glob("ben.*"), *folder.glob("dot.*")]:
        shutil.copy(file, tmp_path)
    result = whosaw.audit(
        tmp_path, protocol=f"{SCENARIOS}/ring.py:payroll", reveal=True, effort=0.25
    )
    assert [o.name for o in result.observers] == ["ben", "dot", "ben + dot"]
    [guess] = [r for r in result["ben", "dot"].reconstructions if r.about == "cal"]
    assert (list(guess.guesses.values()), guess.recovered) == ([61900], None)


def test_one_transcript_is_audited_without_its_secret(folder, tmp_path):
    file = shutil.copy(folder / "cal.transcript", tmp_path)
    refused = command("audit", file)
    assert refused.returncode == 2
    assert "--protocol" in refused.stderr
    [cal] = whosaw.audit(file, protocol=f"{SCENARIOS}/ring.py", effort=0.25).observers
    assert cal.verdict == "nothing-found"
    assert "the secret of cal is not here" in cal.notes[0]
    assert [(row.step, row.message, row.clear) for row in cal.exposure] == [
        ("round the ring", "Subtotal", 1),
        ("announce", "Total", 1),
    ]


def test_changed_code_cannot_clear_an_old_run(folder, tmp_path):
    changed = tmp_path / "ring.py"
    changed.write_text((SCENARIOS / "ring.py").read_text() + "# edited\n")
    done = command("audit", folder, "--protocol", changed, "--observer", "amy", "--effort", ".25")
    assert done.returncode == 4
    assert "has changed since this run" in " ".join(done.stdout.split())


def test_about_asks_what_the_others_learn(folder):
    result = whosaw.audit(folder, about="cal", effort=0.25)
    assert {o.name: o.verdict for o in result.observers} == {
        "amy": "nothing-found",
        "ben": "nothing-found",
        "dot": "nothing-found",
        "ben + dot": "leak",
        "amy + ben + dot": "determined",
        "network": "nothing-found",
    }


def test_every_coalition_lists_the_smallest_that_must_not_collude():
    result = whosaw.audit(SCENARIOS / "ring.toml", every_coalition=True, wiretap=True, effort=0.25)
    assert result.must_not_collude == [["amy", "cal"], ["ben", "dot"]]
    assert result["wiretap"].verdict == "leak"


def test_the_result_does_not_depend_on_the_count_of_workers(folder):
    options = {"observers": ["ben", ["ben", "dot"]], "effort": 0.5, "seed": 7}
    one, two = (whosaw.audit(folder, workers=count, **options).observers for count in (1, 2))
    assert msgspec.to_builtins(one) == msgspec.to_builtins(two)


def test_the_pass_at_the_scenarios_own_size_runs_beside_the_small_worlds(monkeypatch):
    batches, spread = [], workers.spread

    def noting(work, jobs, count):
        batches.append((jobs := list(jobs), count))
        return spread(work, jobs, count)

    monkeypatch.setattr(workers, "spread", noting)
    inputs = [list(range(30)), list(range(7, 37))]
    whosaw.audit("secure-sum", inputs, observers=["network"], effort=0.25, workers=2)
    assert ([(0, 0), (0, 1)], 2) in batches


@pytest.mark.parametrize("count", [1, 2])
def test_an_error_at_full_size_counts_only_if_the_small_worlds_show_no_leak(count):
    def learns(values):
        if len(values) > 50 and any(values):
            raise whosaw.ProtocolError("too long")

    def audited(tell):
        protocol = telling(tell, learns=learns, holds=whosaw.Integers(0, 9, shape=(None,)))
        return bobs(protocol, [0] * 60, effort=0.25, workers=count)

    assert audited(lambda me, values: int(sum(values))).verdict == "leak"
    with pytest.raises(whosaw.ProtocolError, match="too long"):
        audited(lambda me, values: 0)


def test_a_damaged_transcript_is_not_audited(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "ben.transcript").write_bytes((copy / "ben.transcript").read_bytes()[:-9])
    done = command("audit", copy, "--observer", "ben", "--effort", ".25")
    assert done.returncode == 3
    assert "cut off" in done.stderr


def test_a_misspelt_party_is_bad_input(folder):
    done = command("audit", folder, "--about", "call")
    assert (done.returncode, done.stdout) == (2, "")
    assert "did you mean 'cal'" in done.stderr


async def test_it_can_be_awaited(folder):
    result = await whosaw.audit_async(folder, observers=[["ben", "dot"]], effort=0.25)
    assert result.verdict == "leak"


def test_generated_worlds_do_not_depend_on_what_else_is_imported(tmp_path):
    (tmp_path / "salaries.py").write_text(f"REAL = {list(range(123_000, 123_500))}\n")
    script = (
        "import sys; from whosaw import World; from whosaw.audit.outlines import outlines\n"
        "from whosaw_protocols.sums.secure import SumParams, secure_sum\n"
        "if sys.argv[1:]: import salaries\n"
        "cast = World(roles=dict(a='holder', b='holder'), params=SumParams())\n"
        "print([world.inputs for world in outlines(secure_sum, cast, 0, 40)])\n"
    )
    alone, beside = (
        subprocess.check_output([sys.executable, "-c", script, *more], cwd=tmp_path)
        for more in ([], ["with salaries"])
    )
    assert alone == beside
