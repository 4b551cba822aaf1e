"""Runs the examples in the README and the manual, each page from the top in an empty folder.

Python blocks share a namespace. A block whose first line is a comment naming a file is saved
under that name first. In console blocks, the lines that start with `$ whosaw` are run.
"""

import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^( *)```(\w+)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w./-]+\.\w+)\n")
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
    if re.search(r"```python|\$ whosaw ", page.read_text())
]


def run_command(command):
    program = Path(sys.executable).with_name("whosaw")
    words = shlex.split(command, comments=True)[1:]
    done = subprocess.run([program, *words], capture_output=True, text=True)
    assert done.returncode in (0, 1, 4), f"{command}\n{done.stderr}"
    assert "Traceback" not in done.stderr, f"{command}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_run(page, tmp_path, monkeypatch):
    text, module = page.read_text(), ModuleType("page")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for block in BLOCK.finditer(text):
        language, body = block[2], textwrap.dedent(block[3])
        if named := FILE_NAME.match(body):
            file = Path(named[1])
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(body if language in ("python", "toml") else body[named.end() :])
            if file.suffix == ".py":
                monkeypatch.delitem(sys.modules, file.stem, raising=False)
        if language == "python":
            above = "\n" * text.count(
                "\n", 0, block.start(3)
            )  # so that errors give the page's line
            exec(compile(above + body, page, "exec"), vars(module))
        elif language == "console":
            for command in re.findall(r"^\$ (whosaw .*)", body.replace("\\\n", ""), re.MULTILINE):
                run_command(command)
