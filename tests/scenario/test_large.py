"""The ways that only large inputs take: blocks, bulk numbers, stored places and refusals."""

import csv
import io
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whosaw
from whosaw import BadInput, Baskets, Integers, Keyed, Ratings, Reals, Sets, Table
from whosaw.runtime import room, wire
from whosaw.scenario.reading import splitting, text
from whosaw.scenario.reading.options import ReadOptions


@given(
    rows=st.lists(st.lists(st.text('aé",;\n', max_size=4), max_size=3), max_size=6),
    block=st.integers(1, 30),
    end=st.sampled_from(["\n", "\r\n"]),
)
def test_blocks_of_any_size_give_the_rows_that_were_written(tmp_path_factory, rows, block, end):
    file, stream, lines = tmp_path_factory.getbasetemp() / "rows.csv", io.StringIO(), []
    for row in rows:
        lines.append(stream.getvalue().count("\n") + 1)
        csv.writer(stream, lineterminator=end).writerow(row)
    file.write_bytes(stream.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_BLOCK", block)
        sheet = splitting.read_sheet(file, ReadOptions(separator=","))
    assert list(map(sheet.row, range(len(sheet)))) == [[c.strip() for c in row] for row in rows]
    assert sheet.lines.tolist() == lines


def test_a_bad_byte_is_located_in_a_later_block(read, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 5)
    with pytest.raises(BadInput, match="not UTF-8") as caught:
        read(Sets(), b"ann\n" * 20 + b"zo\xeb\n")
    assert caught.value.line == 21


@given(st.lists(st.decimals(-9, 9, places=20), min_size=2, max_size=5), st.sampled_from(".,"))
def test_numbers_in_bulk_are_the_nearest_floats(tmp_path_factory, numbers, mark):
    file = tmp_path_factory.getbasetemp() / "numbers.csv"
    file.write_text("".join(f"{number:f};\n".replace(".", mark) for number in numbers))
    assert Reals(-9, 9, shape=(None,)).read(file, {}).tolist() == list(map(float, numbers))


@pytest.mark.parametrize("cell", [str(9 + Decimal("1e-20")), "1_0", "nan", "1e-99999", "٣"])
def test_bulk_reading_lets_through_nothing_that_python_alone_would(read, cell):
    with pytest.raises(BadInput, match=r"outside|no number|missing"):
        read(Reals(0, 9, shape=(None,)), f"1\n9\n{cell}\n")


NUMBERS = np.arange(6000)
TABLE = Table({"x": Reals(0, 1e4), "kind": list("abc")}, label="y", classes=[0, 1], missing=True)
LARGE = [
    (Ratings(range(6000), ["a", "b"]), [(n, "ab"[n % 2], 1 + n % 5) for n in range(6000)]),
    (Ratings(None, range(2**62)), [(f"u{n % 999}", n << 40, 3) for n in range(6000)]),
    (TABLE, {"x": NUMBERS / 7, "kind": ["a", None, "c"] * 2000, "y": NUMBERS % 2}),
    (Keyed(None, Integers(0, 2**70)), {f"k{n}": n << 55 for n in range(6000)}),
    (Keyed(range(6000), Reals(0, 1e4)), {n: n / 7 for n in range(6000)}),
    (Baskets(range(2**62)), [[2**62 - 1 - n, n] for n in range(6000)]),
]


@pytest.mark.parametrize(("domain", "given"), LARGE, ids=range(len(LARGE)))
def test_large_values_survive_storing(domain, given):
    value = domain.check(given)
    stored = wire.decode(wire.encode(wire.pack(domain.dump(value), compact=True)))
    assert len(value) == 6000
    assert domain.check(stored) == value


def test_items_out_of_a_vast_range_keep_their_baskets():
    domain, given = LARGE[-1]
    assert list(domain.check(given)) == [sorted(basket) for basket in given]


def test_stored_places_must_fit_the_catalogue():
    stored = TABLE.dump(TABLE.check(LARGE[2][1]))
    stored["places"]["kind"] = stored["places"]["kind"] + 1
    with pytest.raises(BadInput, match="not those of this catalogue"):
        TABLE.check(stored)


def test_a_checked_set_is_checked_again_by_another_domain():
    members = Sets(range(9)).check([1, 8])
    assert Sets(range(9)).check(members) is members
    assert list(Sets().check(members)) == ["1", "8"]
    with pytest.raises(BadInput, match="unknown id 8"):
        Sets(range(5)).check(members)


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(room, "free_memory", lambda: 40 * 10**6)


def test_a_file_is_refused_by_its_beginning(read, little_memory, monkeypatch):
    monkeypatch.setattr(splitting, "_STRETCH", 1 << 17)
    ids = "".join(f"{n:06},\n" for n in range(400_000))
    with pytest.raises(BadInput, match=r"about [67]\d MB of memory, and only 40 MB"):
        read(Sets(), ids + "\0")  # which would be the error, had it been reached


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: Integers(0, 9, shape=(10**6, 10**6)).grid(),
        lambda: Baskets(range(10**12)).check([[1]]).matrix(),
        lambda: Ratings(range(10**6), range(10**6)).check([(1, 1, 1)]).rated(),
        lambda: Sets().check(range(10**12)),
    ],
)
def test_a_domain_too_large_for_memory_is_refused(attempt, little_memory):
    with pytest.raises(BadInput, match="MB of memory"):
        attempt()


def test_a_range_too_large_for_memory_is_refused(tmp_path, little_memory):
    (file := tmp_path / "s.toml").write_text(
        'protocol = "association-rules"\nparams.items = { from = 1, to = 9_000_000 }\n'
        'parties = { a.role = "owner", b.role = "cloud", c.role = "cloud" }'
    )
    with pytest.raises(BadInput, match="items: a list of 9,000,000 integers would take"):
        whosaw.load_scenario(file)
