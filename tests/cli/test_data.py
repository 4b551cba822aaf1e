"""`whosaw data`, against a server on this machine that stands in for every publisher."""

import json
import threading
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from whosaw.scenario import datasets
from whosaw.scenario.datasets import DATA_SETS, DataFile, DataSet

CONTENTS = {"tea/a.csv": b"1,2\r\n3,4", "tea/b.csv": b"5\n" * 50_000, "rye/c.dat": b"\xff6 7 \n"}


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """Serves a folder, and puts two made-up data sets from it in place of the catalogue."""
    root, asked = tmp_path / "served", []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root))
    url, files = f"http://127.0.0.1:{server.server_port}", {"tea": [], "rye": []}
    for name, content in CONTENTS.items():
        (file := root / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        files[file.parent.name] += [DataFile(file.name, len(content), sha256(content).hexdigest())]
    sets = [DataSet(n, "", f"{n} growers", "Cite us.", f"{url}/{n}/", f) for n, f in files.items()]
    monkeypatch.setattr(datasets, "DATA_SETS", sets)
    monkeypatch.setenv("WHOSAW_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "*")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield SimpleNamespace(root=root, url=url, asked=asked)
    server.shutdown()
    server.server_close()


def held(folder="data"):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def test_listing_shows_credits_and_fetches_nothing(whosaw, publisher):
    done = whosaw("data")
    assert (done.status, publisher.asked, held()) == (0, [], {})
    assert all(words in done.out for words in ("tea growers", "Cite us.", "a.csv (8 B, missing)"))


def test_files_arrive_byte_for_byte_and_only_once(whosaw, publisher):
    first = whosaw("data", "Tea")
    assert (first.status, sorted(held())) == (0, ["tea/a.csv", "tea/b.csv"])
    assert "tea growers" in first.out
    listed = json.loads(whosaw("data", "--all", "--json").out)["data"]
    assert {file["state"] for data in listed for file in data["files"]} == {"present"}
    assert (held(), len(publisher.asked)) == (CONTENTS, 3)


@pytest.mark.parametrize(
    ("served", "words"),
    [
        (b"1,2\r\n3,5", "is not the published file"),
        (b"1,2\r\n3,4" + b"0" * 1000, "is not the published file"),
        (b"1,2", "cut short"),
        (None, "cannot download"),
    ],
)
def test_a_bad_download_leaves_nothing_and_stops_no_other(whosaw, publisher, served, words):
    file = publisher.root / "tea/a.csv"
    file.unlink() if served is None else file.write_bytes(served)
    done = whosaw("data", "--all")
    assert (done.status, sorted(held())) == (3, ["rye/c.dat", "tea/b.csv"])
    assert words in done.err


def test_an_edited_file_is_reported_and_kept(whosaw, publisher):
    whosaw("data", "rye")
    Path("data/rye/c.dat").write_bytes(b"my work")
    done = whosaw("data", "rye")
    assert (done.status, held()) == (2, {"rye/c.dat": b"my work"})
    assert "not overwritten" in done.err
    assert "differs" in whosaw("data").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["tee", "--to", "d"], "did you mean 'tea'"),
        (["tea"], "set WHOSAW_DATA"),
        (["tea", "--to", "d", "--mirror", "served"], "begins with http"),
        (["tea", "--to", "served/tea/a.csv"], "Not a directory"),
    ],
)
def test_bad_requests_are_refused(whosaw, publisher, monkeypatch, arguments, words):
    monkeypatch.delenv("WHOSAW_DATA")
    done = whosaw("data", *arguments)
    assert (done.status, publisher.asked) == (2, [])
    assert words in done.err


def test_the_catalogue_describes_the_public_files(whosaw, publisher, monkeypatch, data):
    moved = [entry._replace(source=f"{publisher.url}/gone/") for entry in DATA_SETS]
    monkeypatch.setattr(datasets, "DATA_SETS", moved)
    (publisher.root / "mirror").symlink_to(data.resolve())
    assert whosaw("data", "--all", "--to", "d", "--mirror", f"{publisher.url}/mirror").status == 0
    sizes = {f"{entry.name}/{file.name}": file.size for entry in DATA_SETS for file in entry.files}
    assert {name: len(content) for name, content in held("d").items()} == sizes
