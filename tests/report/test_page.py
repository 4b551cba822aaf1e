import html
import re
import shutil

import msgspec
import pytest

import whosaw
from report import specimens
from report.specimens import audit, finding, observer, score, sent
from whosaw.cli import main
from whosaw.report.html.flow import flow_of
from whosaw.report.html.folding import chosen_findings
from whosaw.report.html.grid import grid_of
from whosaw.report.html.twins import compared

SALARIES = re.compile("52,?300|41,?750|61,?900|39,?400")


def words(result):
    body = whosaw.audit_html(result).partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", body)).split())


def test_the_page_tells_the_rings_story_without_a_salary(ring):
    text = words(ring)
    assert "ben and dot together can learn about the private data of amy and cal" in text
    assert "recovers 1 of 1 of cal's values" in text
    assert all(f.line in text and f.test in text for f in ring.findings)
    assert not SALARIES.search(whosaw.audit_html(ring))


def test_traffic_agrees_with_the_runs_own_counts(ring_run, ring):
    total = flow_of(ring, []).total
    assert total.count == ring_run.messages
    assert (total.bytes, total.last_round) == (ring_run.bytes, ring_run.rounds)


def test_one_transcript_gives_the_traffic_both_ways(ring_run, tmp_path):
    file = shutil.copy(ring_run.folder / "cal.transcript", tmp_path)
    result = whosaw.audit(file, protocol=ring_run.protocol, effort=0.1, workers=1)
    links = [(row.sender, row.receiver, row.first_round) for row in result.traffic]
    assert links == [("ben", "cal", 2), ("cal", "dot", 3), ("amy", "cal", 5)]
    assert "No transcript was at hand for amy, ben and dot" in words(result)


def test_the_command_reveals_on_request_and_then_writes_a_private_file(ring_run, tmp_path):
    file = tmp_path / "report.html"
    options = ["--observer", "ben,dot", "--effort", ".25", "--reveal", "--html", str(file)]
    with pytest.raises(SystemExit, match="1"):
        main(["audit", str(ring_run.folder), *options])
    assert "61900" in file.read_text()
    assert "This page holds real private values" in file.read_text()
    assert file.stat().st_mode & 0o077 == 0


def test_only_an_earlier_report_is_replaced(ring, tmp_path, capsys):
    report, notes, link = tmp_path / "report.html", tmp_path / "notes.html", tmp_path / "link"
    whosaw.save_html(audit(["a"], [observer("a")]), report)
    whosaw.save_html(ring, report)
    assert report.read_text() == whosaw.audit_html(ring)
    notes.write_text("<!doctype html>\nmine")
    link.symlink_to(tmp_path / "nowhere")
    for target in (notes, link, tmp_path, tmp_path / "absent" / "report.html"):
        with pytest.raises(whosaw.BadInput):
            whosaw.save_html(ring, target)
    with pytest.raises(SystemExit, match="2"):
        main(["audit", "never-read.toml", "--html", str(notes)])
    assert "no earlier report" in capsys.readouterr().err
    assert notes.read_text().endswith("mine")
    assert set(tmp_path.iterdir()) == {report, notes, link}


@pytest.mark.parametrize(
    ("report", "about", "states"),
    [
        (observer("a"), None, "clear clear"),
        (observer("a"), "b", "clear unasked"),
        (observer("a", "leak", findings=[finding("a", "b")]), None, "leak open"),
        (
            observer("a", "leak", reconstructions=[score("b", 9), score("c", 2, wrong=7)]),
            None,
            "leak open",
        ),
        (observer("a", reconstructions=[score("c", 4, 4)]), None, "clear outputs"),
        (observer("a", never_varied=["b", "c[0, 1]"]), None, "untested partly"),
        (observer("a", never_varied=["b[0, 1]", "..."]), None, "partly partly"),
        (observer("a", "determined"), None, "determined determined"),
        (observer("a", "inconclusive"), None, "inconclusive inconclusive"),
    ],
)
def test_a_cell_claims_no_more_than_was_tried(report, about, states):
    result = audit("abc", [report], about=about)
    [(_, cells)] = grid_of(result, result.findings).rows
    assert [cell.state for cell in cells] == ["own", *states.split()]
    assert ("No leak was found" in words(result)) == (report.verdict == "nothing-found")


def test_a_million_messages_among_fifty_parties_make_a_small_page():
    result = specimens.crowd()
    assert len(whosaw.audit_html(result)) < 300_000
    flow = flow_of(result, chosen_findings(result))
    arrows = [arrow for _, band in flow.bands for arrow in band]
    assert sum(arrow.total.count for arrow in arrows) == 1_225_000
    assert len(arrows) <= 48
    assert [step for step, _ in flow.bands] == ["keys", "share", "train", "open"]
    assert flow.unmarked == []


def test_a_leak_among_thousands_of_steps_keeps_its_own_arrow():
    traffic = [sent(f"pass {n}/mix", "a", "b", round=n) for n in range(1, 3000)]
    leaks = [finding("b", "a", step="pass 1717/mix#2"), finding("b", "a", sender="")]
    flow = flow_of(audit("ab", [observer("b", "leak", findings=leaks)], traffic=traffic), leaks)
    arrows = [(a.step, a.total.count, a.findings) for _, band in flow.bands for a in band]
    assert arrows == [("", 2998, set()), ("pass 1717/mix", 1, {1})]
    assert flow.unmarked == [2]


def test_long_twins_are_abridged_around_their_difference():
    first = {f"p{n}": [0] * 1000 for n in range(40)}
    rows, omitted = compared((first, first | {"p33": [0] * 777 + [5] + [0] * 222}))
    [row] = [row for row in rows if row.differs]
    assert (row.label, len(rows) + omitted) == ("p33", 40)
    assert [text for text, changed in row.sides[1] if changed] == ["5"]
    assert len(row.sides[1]) < 20


def test_hostile_names_stay_text():
    result = specimens.hostile()
    assert not re.search("<img|<script|\u202e", whosaw.audit_html(result))
    assert specimens.HOSTILE[:-1] + r"\u202e" in words(result)


def test_the_page_can_be_made_from_saved_json(ring):
    saved = msgspec.json.decode(msgspec.json.encode(ring), type=whosaw.Audit)
    assert whosaw.audit_html(saved) == whosaw.audit_html(ring)


def test_results_print_as_the_commands_do(ring_run, ring):
    assert str(ring) == whosaw.audit_text(ring)
    assert str(ring_run).startswith("amy, ben, cal, dot: 195350\npayroll: 5 rounds, 7 messages")
    assert not SALARIES.search(repr(ring_run) + ring_run._repr_html_())


def test_a_runs_output_stays_text_in_a_notebook():
    echo = whosaw.Protocol("<b>echo")

    @echo.role("one")
    async def one(me):
        return specimens.HOSTILE

    shown = whosaw.run(echo)._repr_html_()
    assert "&lt;script&gt;" in shown
    assert not re.search("<img|<script|<b><b>|\u202e", shown)
