import struct
from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.typing import NDArray

from runtime.tools import Anything, Number, play
from whosaw import Array, Bounded, Message, ProtocolError, RunFailed
from whosaw.runtime import mailbox, wire
from whosaw.runtime.codecs import codec_of


def holding(hint):
    return msgspec.defstruct("Box", [("value", hint)], bases=(Message,), frozen=True)


def encoded(kind, value):
    return wire.encode(codec_of(kind).pack(kind(value), []))


def carried(hint, value):
    kind = holding(hint)
    return codec_of(kind).unpack(wire.decode(encoded(kind, value)), None).value


class Tree(Message):
    children: "list[Tree]"


BIG = st.integers() | st.integers(-(2**300), 2**300)
FIELDS = [
    (int, BIG),
    (bool, st.booleans()),
    (float, st.floats()),
    (str, st.text()),
    (bytes, st.binary()),
    (list[list[int]], st.lists(st.lists(BIG))),
    (tuple[int, str], st.tuples(BIG, st.text())),
    (dict[int, bytes], st.dictionaries(BIG, st.binary())),
    (float | int | bool | None, st.floats() | BIG | st.booleans() | st.none()),
    (Literal["no", "größer", 3], st.sampled_from(["no", "größer", 3])),
    (Number, st.builds(Number, BIG)),
    (Tree, st.recursive(st.just(Tree([])), lambda inner: st.builds(Tree, st.lists(inner)))),
    (Any, st.dictionaries(BIG | st.text(), st.lists(BIG | st.none()))),
]


@pytest.mark.parametrize(("hint", "values"), FIELDS)
@given(data=st.data())
def test_values_arrive_unchanged(hint, values, data):
    value = data.draw(values)
    assert repr(carried(hint, value)) == repr(value)


NUMERIC = (
    arrays.boolean_dtypes()
    | arrays.integer_dtypes()
    | arrays.unsigned_integer_dtypes()
    | arrays.floating_dtypes()
)
SHAPES = arrays.array_shapes(min_dims=0, min_side=0)


@given(arrays.arrays(NUMERIC, SHAPES) | arrays.arrays(object, SHAPES, elements=BIG))
def test_arrays_arrive_unchanged_and_writable(array):
    arrived = carried(np.ndarray, array.T)
    np.testing.assert_array_equal(arrived, array.T)
    assert (arrived.shape, arrived.dtype.name) == (array.T.shape, array.dtype.name)
    assert arrived.flags.writeable
    assert not np.shares_memory(arrived, array)


@pytest.mark.parametrize(
    ("hint", "values"),
    [
        (int, [0, -1, 200, 2**53 + 1, 2**64 - 1, -(2**63)]),
        (float, [0.0, 0.001, 1e6, 3]),
        (Annotated[int, Bounded(-5, 2**200)], [-5, 0, 2**200]),
        (Annotated[list[int], Bounded(0, 2**200)], [[0], [2**200]]),
        (Annotated[np.ndarray, Bounded(0, 2**200)], [np.array([v]) for v in (0, 2**63, 2**200)]),
        (Literal["no", "certainly"], ["no", "certainly"]),
        (Any, [{0: [0]}, {2**60: [-(2**60)]}]),
    ],
)
def test_lengths_hide_magnitudes(hint, values):
    assert len({len(encoded(holding(hint), value)) for value in values}) == 1


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (int, 1.0),
        (float, 2**53 + 1),
        (str, b"text"),
        (list[int], [1, "2"]),
        (tuple[int, int], [1]),
        (Annotated[int, Bounded(0, 255)], 256),
        (Annotated[list[int], Bounded(0, 255)], [-1]),
        (Annotated[int, msgspec.Meta(ge=0)], -1),
        (Annotated[bytes, msgspec.Meta(max_length=2)], b"abc"),
        (Annotated[np.ndarray, Array("uint8", (None, 2))], np.zeros((2, 3), np.uint8)),
        (NDArray[np.uint8], np.zeros(2, np.int64)),
        (Literal["a"], "b"),
    ],
)
def test_both_ends_refuse_a_wrong_value(hint, value):
    kind = holding(hint)
    with pytest.raises(ValueError, match=r"Box\.value"):
        encoded(kind, value)
    with pytest.raises(ValueError, match=r"Box\.value"):
        codec_of(kind).unpack(wire.decode(encoded(holding(Any), value)), None)


@pytest.mark.parametrize("hint", [set[int], object, Annotated[str, Bounded(0, 1)]])
def test_a_type_that_cannot_be_checked_is_refused(hint):
    with pytest.raises(ProtocolError, match="a field of type"):
        codec_of(holding(hint))


def array_claiming(kind, size, *shape):
    head = struct.pack(f"<cIB{len(shape)}Q", kind, size, len(shape), *shape)
    return wire.encode(msgspec.msgpack.Ext(3, head))


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        b"\xc1",
        b"\x01\x02",
        b"\x91" * 201 + b"\x00",
        b"\x91" * 100_000,
        b"\xdd\xff\xff\xff\xff",
        b"\xdf\xff\xff\xff\xff",
        b"\xc6\xff\xff\xff\xff",
        b"\xd4\x63\x00",
        array_claiming(b"i", 8, 2**40),
        array_claiming(b"i", 8, 2**40, 0),
        array_claiming(b"i", 3, 0),
        array_claiming(b"V", 0, 1),
    ],
    ids=range(13),
)
def test_malformed_payloads_are_refused(payload):
    with pytest.raises(ValueError, match=r"malformed|nested|array|extension"):
        wire.decode(payload)


@given(data=st.data())
def test_damaged_payloads_raise_nothing_but_value_errors(data):
    kind = holding(tuple[dict[str, int | None], np.ndarray, Tree])
    payload = encoded(kind, ({"a": 1, "b": None}, np.arange(2), Tree([Tree([])])))
    byte, refused = data.draw(st.binary(min_size=1, max_size=1)), len(payload)
    for at in range(len(payload)):
        with suppress(ValueError):
            codec_of(kind).unpack(wire.decode(payload[:at] + byte + payload[at + 1 :]), None)
            refused -= 1
    assert refused


def nested(depth):
    tree = Tree([])
    for _ in range(depth):
        tree = Tree([tree])
    return tree


@pytest.mark.parametrize("depth", [90, 101, 5000])
def test_nesting_has_a_limit(depth):
    async def ann(me):
        await me.send("ann", nested(depth))
        return await me.receive("ann", Tree) == nested(depth)

    if depth < 100:
        assert play(ann=ann)["ann"]
    else:
        with pytest.raises(RunFailed, match="cannot send Tree: it is nested more than 200 deep"):
            play(ann=ann)


def test_a_message_is_copied_when_it_is_sent():
    async def ann(me):
        values = [1]
        await me.send("ann", Anything(values))
        values.append(2)
        return (await me.receive("ann", Anything)).value

    assert play(ann=ann)["ann"] == [1]


def test_a_backlog_goes_to_disk_and_keeps_its_order(monkeypatch):
    monkeypatch.setattr(mailbox, "MEMORY_LIMIT", 5000)
    box = mailbox.Mailbox()
    frames = [mailbox.Frame(f"s{n % 2}", "Box", bytes([n]) * 1000, n) for n in range(40)]
    for frame in frames[:30]:
        box.deliver("ann", frame)
    held = [entry.frame for step in box._queues.values() for entry in step["ann"]]
    assert sum(len(frame.payload) for frame in held) == 5000
    assert [box.take("s1", "ann") for _ in range(15)] == frames[1:30:2]
    for frame in frames[30::2]:
        box.deliver("ann", frame)
    assert [box.take("s0", "ann") for _ in range(20)] == frames[::2]
    assert not box.unread()


@given(st.lists(st.tuples(st.sampled_from(["deliver", "serve", "take"]), *[st.booleans()] * 2)))
def test_a_server_is_offered_the_earliest_frame_of_its_clients(actions):
    box, waiting = mailbox.Mailbox(), []
    for action, step, sender in actions:
        channel = str(step), str(sender)
        if action == "deliver":
            box.deliver(channel[1], mailbox.Frame(channel[0], "Box", b"", 1))
            waiting.append(channel)
        elif action == "take" and channel in waiting:
            box.take(*channel)
            waiting.remove(channel)
        else:
            due = [found for found in waiting if found[1] == channel[1]][:1]
            assert box.ready(mailbox.Wait([channel[1]], None, "Box", "")) == due
