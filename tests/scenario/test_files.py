"""Data files as people save them give the clean file's result, or a message that says why not."""

import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whosaw import (
    BadInput,
    Baskets,
    Choice,
    Integers,
    Keyed,
    Ratings,
    Reals,
    Record,
    Sets,
    Table,
    Text,
)

RATINGS = Ratings(["007", 7, "Zoë"], ["tea", "rye bread"], (1, 5), 0.5)
BASKETS = Baskets(["tea", "rye bread", "café"])
TABLE = Table(
    {"age": {"min": 0, "max": 5000}, "job": ["clerk", "cook"]},
    label="class",
    classes=["yes", "no"],
    missing=True,
)
CLEAN = [
    (RATINGS, "user,item,rating\n007,tea,4.5\n7,tea,2\nZoë,rye bread,1\n"),
    (RATINGS, "007,tea,4.5\n7,tea,2\nZoë,rye bread,1\n"),
    (BASKETS, "tea,café\nrye bread\ncafé,rye bread,tea\n"),
    (BASKETS, "order,item\n1,tea\n1,café\n2,rye bread\n"),
    (BASKETS, "id,tea,rye bread,café\nt1,1,0,1\nt2,0,0,0\n"),
    (TABLE, "class,age,job\nyes,30.5,cook\nno,?,clerk\n"),
    (TABLE, "30.5,cook,yes\n41,,no\n"),
    (Keyed(None, Reals(0, 9)), "name,weight\nZoë,1.5\nbo,2\n"),
    (Sets(), "email\nzoë@a.example\nbo@b.example\n"),
    (Reals(0, 9, shape=(None, 2)), "x,y\n1.5,2\n3,4\n"),
    (Record(n=Integers(0, 9), side=Choice(["buy", "sell"])), "side,n\nbuy,3\n"),
    (Record(n=Integers(0, 9), side=Choice(["buy", "sell"])), "n,3\nside,buy\n"),
]


def quoted(text):
    return "".join(",".join(f'"{c}" ' for c in row.split(",")) + "\n" for row in text.splitlines())


SAVED = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "windows": lambda text: text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".5", ",5"),
    "tabs": lambda text: text.replace(",", "\t"),
    "title": lambda text: "Export of May 2024\n" + text,
    "remarks": lambda text: "# Exported: today\n# Source: the till\n" + text,
    "title and gap": lambda text: "Monthly report\n\n" + text,
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n", 1) + ",,\n \n",
    "spaces": lambda text: text.replace(",", " , ").replace("\n", " \n"),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "quotes": quoted,
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize(("domain", "text"), CLEAN, ids=range(len(CLEAN)))
def test_saved_differently(read, domain, text, way):
    clean = domain.cells(read(domain, text))
    assert len(clean) >= 2
    assert domain.cells(read(domain, SAVED[way](text))) == clean


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Rating;Movie ID;UserId\n4,5;tea;007\n2;tea;7\n", {}),
        (",user,item,rating\n0,007,tea,4.5\n1,7.0,tea,2.0\n", {}),
        ("who,what,how\n007,tea,4.5\n7,tea,2\n", {}),
        ("007 tea  4.5 881250949\n7 tea 2 881250950\n", {}),
        ("007::tea::4.5\n7::tea::2\n", {"separator": "::"}),
        ("a,b,c\n4.5,tea,007\n2,tea,7\n", {"columns": {"user": "C", "item": 2, "rating": "a"}}),
        ("4.5,tea,007\n2,tea,7\n", {"columns": ["rating", "item", "user"]}),
        ("007,tea,4.5\n7,tea,2\n7,tea,2\n", {}),
        ("007,tea,1\n7,tea,2\n007,tea,4.5\n", {"duplicates": "last"}),
        ("007,tea,4.5\n7,tea,2\n007,tea,1\n", {"duplicates": "first"}),
        ("07,tea,1\n007,tea,4.5\n7,tea,2\n7,gin,5\n", {"unknown": "skip"}),
        ("007,tea,4.5\n% note\n7,tea,2\n", {"comment": "%"}),
        ("007,tea,4.5\n7,tea,2\n".encode("utf-16"), {"encoding": "utf-16"}),
    ],
)
def test_ratings(read, text, options):
    assert read(RATINGS, text, **options).triples() == [("007", "tea", 4.5), (7, "tea", 2)]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("tea,tea,Café\nrye bread\n", {}),
        ("Item 1,Item 2\ntea,café\nrye bread,\n", {}),
        ("Product;Invoice No;Price\ntea;A;1\nrye bread;B;2\ncafé;A;3\n", {}),
        ("1,tea\n1,café\n2,rye bread\n", {}),
        ("1,0,1\n0,1,0\n", {}),
        ("tea,till,café,rye bread,id\nx,north,x,,1\n,south,,x,1\n", {}),
        (",café,tea,rye bread\n0,True,True,False\n1,False,False,True\n", {}),
        ("t1,tea,café\nt2,rye bread\n", {"ignore": [1]}),
        ("tea,gin,café\nrye bread\n", {"unknown": "skip"}),
    ],
)
def test_baskets(read, text, options):
    assert list(read(BASKETS, text, **options)) == [["tea", "café"], ["rye bread"]]


@pytest.mark.parametrize("text", ["2 3\n0 1\n", "2 3 4\n0 1\n1\n", "0 1\n1 0\n", "5\n1\n0\n"])
def test_baskets_of_the_items_0_and_1_are_no_matrix(read, text):
    expected = [sorted(map(int, line.split())) for line in text.splitlines()]
    assert list(read(Baskets(range(9)), text)) == expected


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("order,item\n-,\n1,tea\n2,\n3,café\n", {}),
        ("order,item\n(name),\nann,tea\nbo,\ncy,café\n", {}),
        ("order,item\nno.,text\nT1,tea\nT2,\nT3,café\n", {"unknown": "skip"}),
        ("order,item\n1,tea\n2,\n3,café\nTotal,\n", {}),
        ("id,tea,café\n-,,\n1,1,0\n2,,\n3,0,1\n", {}),
    ],
)
def test_a_row_of_units_or_totals_is_no_empty_basket(read, caplog, text, options):
    assert list(read(BASKETS, text, **options)) == [["tea"], [], ["café"]]
    assert "left out line" in caplog.text
    assert len(read(BASKETS, text, blank="basket", **options)) == 4


@pytest.mark.parametrize("text", ["order,item\n1,\n2,tea\n3,\n", "order,item\nann,\nbo,tea\ncy,\n"])
def test_the_first_and_last_baskets_may_be_empty(read, text):
    assert list(read(BASKETS, text)) == [[], ["tea"], []]


def test_a_transaction_is_the_same_in_full_width_digits(read):
    text = "order,item\n12,tea\n\uff11\uff12,café\n13,tea\n"
    assert list(read(BASKETS, text)) == [["tea", "café"], ["tea"]]


def test_a_first_row_with_a_gap_is_no_title(read):
    rows = read(TABLE, "Ann Lee,30,,no\nBo Li,41,cook,yes\n", ignore=[1])
    assert rows.values("age") == [30, 41]


def test_what_is_left_out_is_counted_aloud(read, caplog):
    assert len(read(BASKETS, "tea,gin\n\ngin\n", unknown="skip")) == 2
    assert "skipped 2 of 3 for an unknown item, such as 'gin'" in caplog.text
    assert "blank" in caplog.text
    assert list(read(BASKETS, "tea\n\ncafé\n\n", blank="basket")) == [["tea"], [], ["café"], []]


@pytest.mark.parametrize(
    ("domain", "text", "line", "cause"),
    [
        (RATINGS, "user,item,rating\n\n7,tea,9\n", 3, "column 'rating': 9 is outside 1 to 5"),
        (RATINGS, "7,tea,1\n07,tea,2\n", 2, "column 1: unknown user '07'"),
        (RATINGS, "bo,gin,2\n7,tea,1\n", 1, "unknown item 'gin'"),
        (RATINGS, "7,tea,good\n007,tea,1\n", 1, "'good' is no number"),
        (RATINGS, "Zoë,tea\n7,tea,1\n007,tea,1\n", 1, "has 2 cells"),
        (RATINGS, "7,tea,1\n007,tea,4,5\nZoë,tea,2\n", 2, "has 4 cells"),
        (RATINGS, "7,tea,1\n7,tea,2\n", 2, "line 1 gives this user and item another value"),
        (RATINGS, '7,tea,1,"open\n007,tea,2,x\n', 1, "quoted cell"),
        (RATINGS, "7,tea,1\nZoë,tea,2\n".encode("cp1252"), 2, "not UTF-8.*`encoding`"),
        (RATINGS, "user,item,score,stars\n7,tea,1,2\n", None, "could each be 'rating'"),
        (BASKETS, "gin\ntea\n", 1, "unknown item 'gin'"),
        (BASKETS, "tea,gin\n1,0\n", 1, "unknown item 'gin'"),
        (BASKETS, "tea,café\n1,0\n0,NA\n", 3, "expected 0 or 1, not 'NA'"),
        (Baskets(range(9)), "1,5\n1,6\n2,5\n2,7\n", 1, "set `layout`"),
        (TABLE, "age;job;class\n1.234;cook;no\n", 2, "could be 1.234 or 1234; set `decimal`"),
        (TABLE, 'age,job,class\n"1,234",cook,no\n', 2, "set `decimal`"),
        (TABLE, "age,job,class\n3,cok,no\n", 2, "column 'job'.*did you mean 'cook'"),
        (TABLE, "age,job,class\n3,cook,?\n", 2, "column 'class': a value is missing"),
        (TABLE, "years,job,class\n3,cook,no\n", None, "no column is headed 'age'"),
        (TABLE, "1,3,cook,no\n", 1, "found 4 columns"),
        (Sets(), "ref\nA17\nB52\n", 1, "heading or data; set `header`"),
        (Sets(["ann", "bo"]), "cy\nann\n", 1, "unknown id 'cy'"),
        (Integers(0, 9999, shape=...), "1,000\n2,500\n", 1, "may group thousands"),
        (Integers(0, 99, shape=(None,)), "1O\n20\n", 1, "'1O' is no number"),
        (Integers(0, 9), "1e9999\n", 1, "outside 0 to 9"),
        (Integers(0, 9), "", None, "no number"),
    ],
)
def test_faults_are_located(read, domain, text, line, cause):
    with pytest.raises(BadInput, match=cause) as caught:
        read(domain, text)
    assert (caught.value.file.name, caught.value.line) == ("data.csv", line)


@pytest.mark.parametrize(
    ("domain", "text", "expected"),
    [
        (Integers(0, 2**60), "salary\n9007199254740993\n", 2**53 + 1),
        (Integers(-9, 9, shape=...), "1 2 −3\n", [1, 2, -3]),
        (Integers(0, 9, shape=...), "a;b\n1;2\n3;4\n", [[1, 2], [3, 4]]),
        (Integers(0, 9, shape=(None,)), "5\n", [5]),
        (Integers(0, 9, shape=(None, 2)), "x,y\n", []),
        (Reals(0, 1e7, shape=2), "1.234,5;1.000\n".replace(";", ";\n"), [1234.5, 1000]),
        (Choice(["rye bread", "tea"]), "Rye Bread\n", "rye bread"),
        (Text(), "a, b\r\n", "a, b"),
    ],
)
def test_single_values_and_arrays(read, domain, text, expected):
    assert np.asarray(read(domain, text)).tolist() == expected


@pytest.mark.parametrize("domain", [RATINGS, BASKETS, TABLE, Sets(), Keyed(None, Reals(0, 1))])
def test_an_empty_file_holds_nothing(read, domain):
    assert len(read(domain, "\n")) == 0


CELLS = ["", "0", "1", "4,5", "007", "tea", "user", "item", "id", "age", '"', "a b c", "\0", "n"]


@pytest.mark.parametrize("domain", list({id(d): d for d, _ in CLEAN}.values()))
@given(
    rows=st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=4),
    separator=st.sampled_from(",; \t"),
)
def test_any_text_is_read_validly_or_refused(tmp_path_factory, domain, rows, separator):
    file = tmp_path_factory.getbasetemp() / "any.csv"
    file.write_text("\n".join(map(separator.join, rows)))
    try:
        value = domain.read(file, {})
    except BadInput:
        return
    assert domain.cells(domain.check(domain.dump(value))) == domain.cells(value)
