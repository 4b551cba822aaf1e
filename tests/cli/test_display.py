import io
import sys
import threading

import numpy as np
import pytest

from whosaw.report import progress
from whosaw.report.results import output_lines


def test_long_outputs_are_abridged_only_on_a_terminal():
    outputs = {"a": np.arange(100), "b": list(range(100))}
    short, note = output_lines(outputs, abridged=True)
    assert short.endswith("19, ... 80 more]")
    assert "--json" in note
    assert list(output_lines(outputs, abridged=False)) == [f"a, b: {list(range(100))}"]


def test_records_are_laid_out_as_a_table():
    rules = [{"if": ["tea", "milk"], "then": ["rusk"]}, {"if": ["茶"], "then": ["tea"]}]
    assert list(output_lines({"owner": {"rules": rules}})) == [
        "owner:",
        "  rules:",
        "    if         then",
        "    tea, milk  rusk",
        "    茶         tea",
    ]


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_is_drawn_while_a_party_is_busy(monkeypatch, terminal):
    drawn = threading.Event()

    class Screen(io.StringIO):
        def isatty(self):
            return terminal

        def write(self, text):
            if "3 of 8" in text:
                drawn.set()
            return super().write(text)

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := Screen())
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "LINE_SECONDS", 0.01)
    with progress.showing_progress() as show, show("ann", "[red]rows\x07", 8) as advance:
        advance(3)
        assert drawn.wait(60)
    assert r"ann: [red]rows\x07" in screen.getvalue()
    assert ("\x1b" in screen.getvalue()) == terminal
