"""The public data sets that the shipped scenarios use, with their credits and terms."""

from typing import NamedTuple


class DataFile(NamedTuple):
    name: str
    size: int
    sha256: str


class DataSet(NamedTuple):
    """Its files are fetched from `source` + name, and kept as `name`/name in the data folder."""

    name: str
    summary: str
    credit: str
    terms: str
    source: str
    files: tuple[DataFile, ...]


_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases/"
_ASK = "Not verified: see the publisher's site before you pass the data on."

DATA_SETS = (
    DataSet(
        "movielens-100k",
        "100,000 ratings of 1,682 films by 943 users",
        'GroupLens Research, University of Minnesota. Cite Harper and Konstan, "The MovieLens '
        'Datasets: History and Context", 2015.',
        "For research. Publications must acknowledge it and may not imply endorsement. "
        "Passing it on, or any commercial use, needs the publisher's permission.",
        "https://files.grouplens.org/datasets/movielens/ml-100k/",
        (
            DataFile(
                "u.data",
                1_979_173,
                "06416e597f82b7342361e41163890c81036900f418ad91315590814211dca490",
            ),
        ),
    ),
    DataSet(
        "adult",
        "48,842 census records, labelled by income",
        "Ronny Kohavi and Barry Becker, from the 1994 US Census; UCI Machine Learning Repository.",
        _ASK,
        f"{_UCI}adult/",
        (
            DataFile(
                "adult.data",
                3_974_305,
                "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
            ),
            DataFile(
                "adult.test",
                2_003_153,
                "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
            ),
        ),
    ),
    DataSet(
        "breast-cancer-wisconsin",
        "699 tissue samples, benign or malignant",
        "William H. Wolberg, University of Wisconsin Hospitals, Madison, and Olvi Mangasarian; UCI "
        "Machine Learning Repository. Cite Mangasarian and Wolberg, SIAM News 23(5), 1990.",
        f"Its authors ask to be acknowledged and cited. {_ASK}",
        f"{_UCI}breast-cancer-wisconsin/",
        (
            DataFile(
                "breast-cancer-wisconsin.data",
                19_889,
                "402c585309c399237740f635ef9919dc512cca12cbeb20de5e563a4593f22b64",
            ),
        ),
    ),
    DataSet(
        "spectf",
        "267 heart scans, normal or abnormal",
        "Krzysztof J. Cios, Lukasz A. Kurgan and Lucy S. Goodenday; UCI Machine Learning "
        "Repository.",
        _ASK,
        f"{_UCI}spect/",
        (
            DataFile(
                "SPECTF.train",
                10_797,
                "9c837e4fd4b7931d9be5304989e39f284f35f767518ffd4dfd42a6a519a9f30c",
            ),
            DataFile(
                "SPECTF.test",
                33_459,
                "467a65c81e14a71c029fa58bf9350ecdf28ff072303b99a832e8606e193a3882",
            ),
        ),
    ),
    DataSet(
        "fimi",
        "The chess, mushroom and retail transactions",
        "The FIMI repository. Roberto Bayardo prepared chess and mushroom from UCI data. Tom Brijs "
        "donated retail: cite Brijs et al., KDD 1999.",
        _ASK,
        "https://fimi.uantwerpen.be/data/",
        (
            DataFile(
                "chess.dat",
                342_294,
                "a12ea887df58a396709430af5bf0a9a32d1f6eba8e7c13dd41f28b98572c5db2",
            ),
            DataFile(
                "mushroom.dat",
                570_408,
                "6cf94bc482712c3936f0b40c921381ab2b776c3d9941880fecac4d83ca5cbeb5",
            ),
            DataFile(
                "retail.dat",
                4_167_490,
                "d967431ba522e32f0fbb243f2ee113ecd4cb374cb0234c1b0858dae1d499a055",
            ),
        ),
    ),
    DataSet(
        "groceries",
        "9,835 baskets from a grocery store",
        "Michael Hahsler, Kurt Hornik and Thomas Reutterer, in the R package arules. Cite their "
        '"Implications of probabilistic data modeling for mining association rules", 2006. The '
        "file is a third party's CSV export.",
        f"Its authors ask to be cited. {_ASK}",
        "https://raw.githubusercontent.com/stedy/Machine-Learning-with-R-datasets/master/",
        (
            DataFile(
                "groceries.csv",
                500_843,
                "ff1be892fd6b9b57d1a7bc50de067798963dda607619645988b21789bf23ae3b",
            ),
        ),
    ),
)
