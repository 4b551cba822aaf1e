"""Long arrays go through a protocol a run at a time, which bounds the size of each message."""

from collections.abc import Iterator

from whosaw.runtime.party import Party


def runs(me: Party, label: str, count: int, size: int) -> Iterator[slice]:
    """Cut `count` values into runs of `size`, showing progress if there are several."""
    if count <= size:
        yield from [slice(0, count)] * bool(count)
        return
    with me.progress(label, count) as advance:
        for start in range(0, count, size):
            yield slice(start, min(start + size, count))
            advance(min(size, count - start))
