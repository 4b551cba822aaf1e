"""The benchmarks' command still works. No time is judged here."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_measured_row_is_printed_and_replaces_only_its_own_in_the_page(tmp_path):
    for folder in ("benchmarks", "docs/benchmarks"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    page = tmp_path / "docs/benchmarks/speed.md"
    before = page.read_text().splitlines()
    place = next(n for n, line in enumerate(before) if line.startswith("| Small messages |"))
    before[place] = "| Small messages | stale |"
    page.write_text("\n".join(before) + "\n")

    command = [sys.executable, tmp_path / "benchmarks/run.py", "--write", "tiny", "Small"]
    no_peer = os.environ | {"WHOSAW_PEERS": "unused"}
    done = subprocess.run(command, env=no_peer, capture_output=True, text=True, check=True)

    *_, heading, _, row = done.stdout.splitlines()
    assert row.startswith("| Small messages |")
    assert row.count("s |") - 1 == heading.count(" | ")
    assert page.read_text().splitlines() == [*before[:place], row, *before[place + 1 :]]
