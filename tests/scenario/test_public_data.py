"""The public data sets as they come, against pandas or plain splitting."""

import numpy as np
import pandas as pd
import pytest

from whosaw import Baskets, Integers, Ratings, Table


def test_movielens(data):
    file = data / "movielens-100k/u.data"
    table = Ratings(range(1, 944), range(1, 1683)).read(file, {})
    assert table.triples() == sorted(map(tuple, np.loadtxt(file, int)[:, :3].tolist()))


@pytest.mark.parametrize(
    ("name", "separator"),
    [("groceries/groceries.csv", ","), ("fimi/chess.dat", None), ("fimi/retail.dat", None)],
)
def test_baskets(data, name, separator):
    lines = (data / name).read_text().splitlines()
    expected = [sorted({item.strip() for item in line.split(separator)}) for line in lines]
    assert list(Baskets(sorted(set().union(*expected))).read(data / name, {})) == expected


def test_adult(data):
    frame = pd.read_csv(
        data / "adult/adult.data", header=None, skipinitialspace=True, na_values="?"
    )
    columns = {
        f"c{at}": {"min": 0, "max": 2e6} if cells.dtype.kind == "i" else sorted(set(cells.dropna()))
        for at, cells in frame.iloc[:, :-1].items()
    }
    domain = Table(columns, label="class", classes=["<=50K", ">50K"], missing=True)
    assert domain.read(data / "adult/adult.data", {}) == domain.check(frame)
    assert len(domain.read(data / "adult/adult.test", {"strip": "."})) == 16_281
    assert (
        len(domain.read(data / "adult/adult.test", {"strip": ".", "incomplete": "drop"})) == 15_060
    )


def test_breast_cancer(data):
    columns = {f"c{at}": Integers(1, 10) for at in range(9)}
    file = data / "breast-cancer-wisconsin/breast-cancer-wisconsin.data"
    rows = Table(columns, label="class", classes=[2, 4], missing=True).read(file, {"ignore": [1]})
    assert np.bincount(rows.labels).tolist() == [458, 241]
    assert np.isnan(rows.matrix()).sum() == 16


@pytest.mark.parametrize("name", ["SPECTF.train", "SPECTF.test"])
def test_spectf(data, name):
    domain = Table({f"c{at}": Integers(0, 100) for at in range(44)}, label="class", classes=[0, 1])
    rows = domain.read(data / "spectf" / name, {"columns": {"class": 1}})
    expected = np.loadtxt(data / "spectf" / name, int, delimiter=",")
    assert np.array_equal(np.column_stack([rows.labels, rows.matrix()]), expected)
