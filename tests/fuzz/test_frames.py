"""Whatever a peer sends is parsed or refused, in bounded time and memory."""

import tracemalloc
from contextlib import closing, suppress

import msgpack
import numpy as np
import pytest

from fuzz.mutate import chances
from whosaw.network import signals
from whosaw.network.signals import MAX_SIGNAL, FromPeer, Malformed, Parser, framed
from whosaw.network.spool import Spool
from whosaw.network.streams import Incoming, Tip
from whosaw.runtime import wire
from whosaw.runtime.transcript.records import Sent

SIGNALS = [
    signals.Hello(1, "ann", {"the protocol": "'sum'"}, 300.0),
    signals.Position("ab" * 16, 1, 2, 3, 4),
    signals.Data(7, b"chunk"),
    signals.Status(9, signals.Ending(9, bytes(32)), 2, signals.Idle(True, bytes(32))),
    signals.Stop("failed", "bob"),
]


def parse(data):
    parser = Parser(FromPeer)
    parser.buffer += data
    return list(iter(parser.take, None))


def prefixed(body):
    return len(body).to_bytes(4) + body


def test_signals():
    stream = b"".join(map(framed, SIGNALS))
    assert parse(stream) == SIGNALS
    trees, refused = [msgpack.unpackb(framed(signal)[4:]) for signal in SIGNALS], 0
    for chance in chances(2000):
        tree = chance.choice(trees)
        bodies = msgpack.packb(chance.tree_like(tree)), chance.bytes_like(msgpack.packb(tree))
        for data in (chance.bytes_like(stream), *map(prefixed, bodies)):
            with chance:
                try:
                    parse(data)
                except Malformed:
                    refused += 1
    assert refused > 1000


@pytest.mark.parametrize(
    "data",
    [
        (MAX_SIGNAL + 1).to_bytes(4),
        b"\xff" * 4,
        prefixed(b"\x91" * 10**6),
        prefixed(b"\x95\xa5Hello\x01\xa1a\x81\xa1k" + b"\x91" * 10**6),
        prefixed(b"\x95\xa5Hello\x01\xa1a\xdf\xff\xff\xff\xff"),
        prefixed(b"\xdd\xff\xff\xff\xff\xa4Data"),
        prefixed(b"\x93\xa4Data\x00\xc6\xff\xff\xff\xff"),
        prefixed(b"\x94\xa4Stop\xa6failed\xa3bob\xa9Traceback"),
        prefixed(b"\x93\xa4Stop\xa6failed\xa2\xff\xfe"),
    ],
    ids=range(9),
)
def test_a_lying_length_or_deep_nesting_costs_no_memory(data):
    tracemalloc.start()
    try:
        with pytest.raises(Malformed):
            parse(data)
        assert tracemalloc.get_traced_memory()[1] < 2 * len(data) + 200_000
    finally:
        tracemalloc.stop()


def stream_of(payloads, secret=b"s" * 32):
    tip = Tip(0, secret)
    events = (
        Sent("step", "bob", n, "Kind", len(p), 1, "", bytes(32)) for n, p in enumerate(payloads)
    )
    return [tip.extend(event)[1] + payload for event, payload in zip(events, payloads, strict=True)]


def read_back(folder, data, lengths):
    with closing(Spool.inbox(folder, "ann")) as inbox:
        inbox.truncate(0)
        inbox.write(0, data)
        incoming = Incoming(inbox)
        return [frame.payload for length in lengths for _, frame in incoming.frames(length)]


def test_streams(tmp_path):
    for chance in chances(200):
        payloads = [chance.randbytes(chance.choice([0, 1, 50, 70_000])) for _ in range(4)]
        data = b"".join(stream_of(payloads))
        lengths = [*sorted(chance.choices(range(len(data)), k=5)), len(data)]
        with chance:
            assert read_back(tmp_path, data, lengths) == payloads
            damaged = chance.bytes_like(b"".join(stream_of([b"a", b"", b"bc"])))
            with suppress(Malformed):
                assert (
                    sum(map(len, read_back(tmp_path, damaged, [len(damaged)]))) < len(damaged) + 1
                )


def test_two_histories_of_a_stream_do_not_splice(tmp_path):
    data = stream_of([b"a", b"b"])[0] + stream_of([b"a", b"b"], b"t" * 32)[1]
    with pytest.raises(Malformed, match="does not follow"):
        read_back(tmp_path, data, [len(data)])


def test_a_message_over_the_limit_is_refused_at_its_envelope(tmp_path):
    _, envelope = Tip(0, bytes(32)).extend(Sent("", "bob", 0, "Kind", 2**31, 1, "", bytes(32)))
    with pytest.raises(Malformed):
        read_back(tmp_path, envelope, [len(envelope)])


def test_payloads():
    arrays = [np.arange(6).reshape(2, 3), np.ones(9, bool), np.array([2**70], object), np.ones(1)]
    seeds = [wire.encode(wire.pack({"a": [-(2**80), "text", 1.5], "b": array})) for array in arrays]
    refused = 0
    for chance in chances(5000):
        with chance:
            try:
                wire.decode(chance.bytes_like(chance.choice(seeds)))
            except ValueError:
                refused += 1
    assert refused > 1000
