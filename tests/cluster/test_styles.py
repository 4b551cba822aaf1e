"""Protocols written in ordinary Python mean the same in a process that has none of their files."""

import json
import subprocess
import sys
from functools import partial

import pytest

import whosaw
from whosaw.audit.cases import example
from whosaw.audit.observers import Observer
from whosaw.audit.replayer import Conditions, Replayer
from whosaw.cluster.parcel import Packer
from whosaw.runtime.loading import load_protocol
from whosaw.runtime.loops import blocking
from whosaw.runtime.params import parse_params

HEAD = """
import abc, collections, contextlib, dataclasses, enum, functools, logging, re, struct, typing
from typing import *
import msgspec, numpy as np
from whosaw import *
class Note(Message):
    value: int
class Settings(Params):
    shift: int = 1
def work(x, params): return x
def wrapped(x): return Note(x)
def decorated(function): return function
"""
TAIL = """
protocol = Protocol("styled", params=Settings)
@protocol.role("ann", holds=Integers(1, 99))
@decorated
async def ann(me, x):
    await me.send("bob", wrapped(work(x, me.params)))
    return me.params.shift
@protocol.role("bob")
async def bob(me):
    return repr(await me.receive("ann", Note))
"""
BESIDE = {
    "kit/__init__.py": "from . import sums\nfrom .sums import twice\n",
    "kit/sums.py": "from .table import ONE\ncalls = 0\ndef twice(x): return 2 * ONE * x\n",
    "kit/table.py": "ONE = 1\n",
    "loose/part.py": "def thrice(x): return 3 * x\n",
    "state.py": "bonus = 0\ndef set_bonus(x):\n    global bonus\n    bonus = x\n"
    "def with_bonus(x): return x + bonus\n",
}
STYLES = {
    "package": "import kit.sums\ndef work(x, _): return kit.sums.twice(x) + kit.twice(x)",
    "folder without __init__": "import loose.part\ndef work(x, _): return loose.part.thrice(x)",
    "module as a value": "from kit import sums\ndef work(x, _): return vars(sums)['twice'](x)",
    "module with state": """
import state
def work(x, _):
    state.set_bonus(x)
    return state.bonus
""",
    "module whose state is set from outside": """
import state
def work(x, _):
    state.bonus = x
    return state.with_bonus(1)
""",
    "whosaw by its name": "import whosaw\ndef work(x, _): return whosaw.Integers(0, 99).check(x)",
    "enums": """
class Mode(enum.Enum):
    UP = "up"
    def apply(self, x): return x + (self is Mode.UP)
class Level(enum.IntEnum):
    LOW = enum.auto()
class Access(enum.Flag):
    READ = 1
    WRITE = 2
    BOTH = 3
    LOOK = 1
class Colour(enum.StrEnum):
    RED = enum.auto()
class Settings(Params):
    shift: Mode = Mode.UP
def work(x, p):
    flags = (~Access.LOOK).value + Access["BOTH"].value
    return p.shift.apply(x) + len(Colour.RED) + Level.LOW + flags
""",
    "enum with a constructor": """
class Ring(enum.Enum):
    SMALL = (8, "small")
    def __init__(self, bits, title): self.size = 2**bits
def work(x, _): return x + Ring.SMALL.size
""",
    "named tuples": """
class Pair(NamedTuple):
    a: int
    b: int = 2
    def total(self): return self.a + self.b
Point = collections.namedtuple("Point", "x y")
ORIGIN = Point(0, 1)
def work(x, _): return Pair(x)._replace(b=3).total() + ORIGIN.y
""",
    "generic named tuple": """
T = TypeVar("T")
class Both(NamedTuple, Generic[T]):
    one: T
def work(x, _): return Both[int](x).one
""",
    "dataclasses": """
@dataclasses.dataclass(frozen=True, slots=True)
class Box:
    items: list[int] = dataclasses.field(default_factory=list)
@dataclasses.dataclass(frozen=True)
class Settings:
    shift: int = 1
def work(x, p): return dataclasses.replace(Box(), items=[x]).items[0] + p.shift
""",
    "nested parameters": """
class Range(NamedTuple):
    low: int
class Limits(TypedDict):
    top: int
class Settings(Params):
    shift: Literal[1, 2] = 1
    span: Range = Range(1)
    limits: Limits = {"top": 3}
    weights: list[int] = [1, 2]
    def __post_init__(self): assert self.top
    @property
    def top(self): return self.limits["top"]
def work(x, p): return x + p.span.low + p.top + Settings(shift=2).weights[1]
""",
    "generics": """
T, P, Id = TypeVar("T"), ParamSpec("P"), NewType("Id", int)
class Stack(Generic[T]):
    def __init__(self, top: T): self.top = top
class Sized(typing.Protocol):
    def size(self) -> int: ...
class Envelope(Message, Generic[T]):
    value: int
class Note(Envelope[int]):
    pass
def call(f: Callable[P, T], sized: Sized | None = None) -> T: return f()
def work(x, _): return call(lambda: Stack[int](Id(x)).top)
""",
    "decorators": """
def decorated(function):
    @functools.wraps(function)
    async def inner(me, x):
        with nothing():
            return await function(me, x)
    return inner
@contextlib.contextmanager
def nothing(): yield
class Sums:
    @functools.cache
    def double(self, x): return 2 * x
    triple = functools.partialmethod(lambda self, k, x: k * x, 3)
def work(x, _): return Sums().double(x) + Sums().triple(x)
""",
    "single dispatch": """
@functools.singledispatch
def size(x): return 0
@size.register
def _(x: int): return x + 1
def work(x, _): return size(x)
""",
    "abstract classes": """
class Base(abc.ABC):
    __slots__ = ("k",)
    @abc.abstractmethod
    def of(self, x): return x
class Refused(Exception): pass
class Doubler(Base):
    def of(self, x): return 2 * super().of(x)
def work(x, _):
    with contextlib.suppress(Refused):
        raise Refused
    return Doubler().of(x)
""",
    "messages with methods": """
class Base(Message, kw_only=True):
    LIMIT: ClassVar[int] = 7
    def __post_init__(self): assert self.value
class Note(Base):
    value: int
    rest: "list[Note]" = []
    def __post_init__(self): super().__post_init__()
    @classmethod
    def of(cls, x): return Note(x + cls.LIMIT, [cls(1)])
    @staticmethod
    def zero(): return 0
def wrapped(x): return Note.of(x + Note.zero())
""",
    "library objects": """
LOG, WORD, FORM = logging.getLogger(__name__), re.compile("[a-z]"), struct.Struct("<q")
TABLE, COUNTS = np.arange(100), collections.defaultdict(lambda: 1)
ROOT = np.vectorize(lambda x: x + 1)
def work(x, _):
    LOG.debug("working")
    return int(TABLE[x] + ROOT(x)) + COUNTS[x] + len(WORD.findall("ab")) + FORM.pack(x)[0]
""",
}
RUN = """
import json, pathlib
from whosaw.cluster.parcel import unpack
def outcome(file):
    try:
        return [unpack(file.read_bytes())() for _ in range(2)]  # a worker takes many tasks
    except Exception as error:
        return repr(error)
print(json.dumps({file.name: outcome(file) for file in pathlib.Path().iterdir()}))
"""


def first_replay(protocol, params):
    world = example(
        protocol, whosaw.World(roles={"ann": "ann", "bob": "bob"}, params=params), {}, 1
    )
    replayer = Replayer(protocol, Observer(("bob",)))
    replay = blocking(lambda: replayer(world, Conditions(b"seed"), 0))
    return repr((sorted(replay.flat.items()), sorted(replay.origins.items()), replay.outputs))


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    home, away, here = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("away"), {}
    for name, text in BESIDE.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)
    for name, style in STYLES.items():
        (home / "styled.py").write_text(f"{HEAD}{style}\n{TAIL}")
        protocol = load_protocol("styled.py", home)
        task = partial(first_replay, protocol, parse_params(protocol.params_type, {}))
        try:
            (away / name).write_bytes(Packer(protocol).pack(task))
        except whosaw.BadInput as error:
            here[name] = str(error)
        else:
            here[name] = [task()] * 2
    return here, json.loads(subprocess.check_output([sys.executable, "-c", RUN], cwd=away))


@pytest.mark.parametrize("style", STYLES)
def test_a_replay_is_the_same(outcomes, style):
    here, there = outcomes
    assert here[style] == there.get(style)
