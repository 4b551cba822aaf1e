"""Sweeps, on a protocol whose figures can be worked out by hand."""

import csv
import json
import statistics
from pathlib import Path

import numpy as np
import pytest

from whosaw import BadInput, load_scenario, run, sweep
from whosaw.sweep.plots import plot

GUESS = """
from whosaw import *

class Options(Params):
    queries: list[tuple[int, int]]
    value: float = 3
    noise: float = 0
    bias: float = 0
    word: str = ""

guess = Protocol("guess", params=Options)

class Word(Message):
    text: str

def guesses(params, coins):
    return [6 / (6 / params.value) + params.noise * coins.uniform() for _ in params.queries]

@guess.role("shop", holds=Ratings(range(40), [1]), many=True)
async def shop(me, table):
    first, *others = me.parties("shop")
    if me.name != first:
        return await me.send(first, Word(me.params.word))
    for other in others:
        await me.receive(other, Word)
    return [value + me.params.bias for value in guesses(me.params, me.coins("noise"))]

@guess.ideal
def ideal(world):
    return {"shop1": guesses(world.params, world.coins("shop1", "noise"))}

@guess.measure
def held(world):
    return sum(map(len, world.inputs.values()))
"""
SCENARIO = """
protocol = "guess.py:guess"
[deal]
file = "ratings.csv"
role = "shop"
count = 2
rows = 5
unknown = "skip"
test = { rows = 10, param = "queries" }
"""
TABLE = 'scenario = "guess.toml"\ntrials = 2\n[tables.t]\n'


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("guess.py").write_text(GUESS)
    Path("guess.toml").write_text(SCENARIO)
    Path("ratings.csv").write_text("".join(f"{u},1,{u % 5 + 1}\n" for u in range(41)))


def sweep_file(text):
    Path("s.toml").write_text(text)
    return "s.toml"


def table_of(**options):
    return sweep("guess.toml", **{"trials": 3, "workers": 1} | options).tables["sweep"]


def rows_of(file):
    return list(csv.DictReader(Path(file).read_text().splitlines()))


@pytest.mark.parametrize(
    ("measure", "score"),
    [
        ("mae", lambda errors: np.abs(errors).mean()),
        ("rmse", lambda errors: np.sqrt(np.square(errors).mean())),
        ("accuracy", lambda errors: 100 * (errors == 0).mean()),
    ],
)
def test_a_trial_is_the_scenario_with_its_seed(measure, score):
    table, scores = table_of(measure=measure), []
    for seed in table.seeds:
        Path("again.toml").write_text(f"{SCENARIO}seed = {seed}")
        scenario = load_scenario("again.toml")
        scores.append(score(np.subtract(run(scenario).outputs["shop1"], scenario.answers)))
    assert table.values.ravel().tolist() == pytest.approx(scores)
    assert table.mean.item() == pytest.approx(statistics.mean(scores))
    assert table.spread.item() == pytest.approx(statistics.stdev(scores))
    assert table.spread.item() > 0


def test_settings_cross_into_rows_and_columns():
    table = table_of(measure="held", vary={"deal.rows": range(1, 3), "deal.count": [2, 4, 3]})
    assert (table.rows, table.columns) == (["rows = 1", "rows = 2"], [2, 4, 3])
    assert table.mean.tolist() == [[2, 4, 3], [4, 8, 6]]


def test_a_seed_fixes_the_figures_for_any_workers_and_for_real_runs():
    options = {"measure": "mae", "vary": {"params.noise": [0, 1, 2]}}
    first = table_of(**options).values
    assert np.array_equal(first, table_of(**options, workers=2).values)
    assert np.array_equal(first, table_of(**options, real=True).values)
    assert not np.array_equal(first, table_of(**options, seed=1).values)


def test_real_runs_measure_the_protocol_and_not_its_ideal():
    options = {"measure": "mae", "vary": {"params.bias": [100]}}
    assert table_of(**options).mean < 2 < 98 < table_of(**options, real=True).mean
    costs = table_of(measure="messages", vary={"deal.count": [2, 5]})
    assert costs.mean.tolist() == [[1, 4]]


def test_a_column_can_have_more_trials():
    text = TABLE + 'measure = "mae"\nacross.params.word = ["a", "b"]\ntrials = [3, 2]'
    table = sweep(sweep_file(text), workers=1).tables["t"]
    assert table.trials.tolist() == [[3, 2]]
    assert table.mean[0, 1] == pytest.approx(table.values[0, 0, :2].mean())
    assert "2 to 3 plaintext trials" in list(table.lines())[1]


def test_a_deal_whose_seed_is_set_stays_the_same():
    assert table_of(measure="mae", vary={"deal.seed": [7]}).spread == pytest.approx(0)


def test_the_command_writes_tables_and_plots(whosaw):
    text = """
        measure = "held"
        across.deal.count = [2, 4]
        cases.few.deal.rows = 4
        cases."=fewer $x^$ \\u001b[2J"."deal.rows" = 3
        baseline = "few"
        beside.paper = [[8.5, nan], [7, 11]]
        [tables.other]
        measure = "mae"
    """
    done = whosaw("sweep", sweep_file(TABLE + text), "--out", "o", "--only", "t")
    assert (done.status, done.err.count("skipped 1 of 41")) == (0, 1)
    assert sorted(file.name for file in Path("o").glob("t*")) == [
        *("t.csv", "t.png", "t.txt", "trials.csv")
    ]
    assert done.out == Path("o/t.txt").read_text()
    assert "\x1b" not in done.out
    assert done.out.split("\n")[-2].split() == ["%", "below", "few", "25.00", "25.00"]
    cells = [
        (r["row"][:2], r["deal.count"], r["mean"], r["beside paper"]) for r in rows_of("o/t.csv")
    ]
    assert cells == [
        ("fe", "2", "8.0", "8.5"),
        ("fe", "4", "16.0", ""),
        ("'=", "2", "6.0", "7.0"),
        ("'=", "4", "12.0", "11.0"),
    ]
    assert len(rows_of("o/trials.csv")) == 8
    assert Path("o/t.png").read_bytes().startswith(b"\x89PNG")
    assert whosaw("sweep", "s.toml", "--out", "o").status == 2


def test_a_scenario_is_swept_from_the_command_line(whosaw):
    varied = ["--vary", "params.word=a, b c", "--vary", "deal.rows=1,2"]
    done = whosaw("sweep", "guess.toml", *varied, "--measure", "held", "--trials", 1, "--json")
    table = json.loads(done.out)["tables"]["sweep"]
    assert (table["rows"], table["mean"]) == (["word = a", "word = b c"], [[2, 4], [2, 4]])
    assert table["spread"] == [[None, None], [None, None]]


def test_numbers_are_plotted_as_lines_and_words_as_bars():
    [axes] = plot(table_of(measure="held", vary={"deal.rows": [3, 1]})).axes
    assert axes.lines[0].get_xydata().tolist() == [[1, 2], [3, 6]]
    [axes] = plot(table_of(measure="held", vary={"params.word": ["a", "b"]})).axes
    assert [bar.get_height() for bar in axes.patches] == [10, 10]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_failing_trial_is_named_and_finished_ones_are_kept(whosaw, workers):
    file = sweep_file(TABLE + 'measure = "mae"\nacross.params.value = [1, 2, 3, 0]')
    done = whosaw("sweep", file, "--out", "o", "--workers", workers)
    assert done.status == 3
    assert all(
        words in done.err for words in ("t, value = 0, seed", "ZeroDivisionError at guess.py")
    )
    assert len(rows_of("o/trials.csv")) >= 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('measure = "mea"', "did you mean 'mae'"),
        ('measure = "mae"\nacros.x = [1]', "s.toml:5: unknown key 'acros'; did you mean"),
        ('measure = "mae"\nacross.params.valeu = [1]', "s.toml:3: t, valeu = 1: unknown parameter"),
        ('measure = "mae"\nacross.deal.rows = [1, 99, 2]', "rows = 99: 2 parties would need"),
        ('measure = "mae"\nacross.deal.rows = 3', "needs a list"),
        ('measure = "mae"\nacross.deal = { rows = [1], count = [2] }', "one setting goes"),
        ('measure = "mae"\nacross.a = [1]\ndown.a = [2]', "both `across` and `down`"),
        ('measure = "mae"\nbeside.paper = [[1, 2]]', "1 lists of 1 figures"),
        ('measure = "mae"\nbaseline = "alone"', "unknown row"),
        ('measure = "mae"\nparty = "shop2"', "shop2 is left without an output"),
        ('measure = "mae"\nset.deal.test.first = 0', "no answers to score"),
        ('measure = "output"', "needs a number, not a list"),
        ('measure = "mae"\ntrials = 0', "trials"),
        ('measure = "mae"\ntrials = [1, 2]', "one count, or 1"),
        ('measure = "mae"\ntrials = 1_000_000\nacross.deal.rows = [1, 2]', "over the limit"),
        ('measure = "mae"\nscenario = "gone.toml"', "cannot read gone.toml"),
        ('measure = "mae"\n[tables."../up"]', "cannot name a file"),
        ('measure = "mae"\n[tables.Trials]', "is taken"),
    ],
)
def test_a_bad_sweep_file_is_refused(text, words):
    with pytest.raises(BadInput) as refusal:
        sweep(sweep_file(TABLE + text), workers=2)
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["guess.toml"], "say what to `measure`"),
        (["guess.toml", "--vary", "deal.rows"], "a setting and values"),
        (["guess.toml", "--vary", "a=1", "--vary", "a=2"], "once"),
        (["s.toml", "--vary", "deal.rows=1"], "goes with a scenario"),
        (["s.toml", "--only", "u"], "unknown table"),
        (["s.toml", "--workers", "0"], "at least one worker"),
    ],
)
def test_bad_options_are_refused_and_leave_no_folder(whosaw, arguments, words):
    sweep_file(TABLE + 'measure = "mae"')
    done = whosaw("sweep", *arguments)
    assert (done.status, list(Path().glob("runs/*"))) == (2, [])
    assert words in done.err
