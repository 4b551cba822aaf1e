"""Long arrays go through a protocol a run at a time, which bounds the size of each message."""

from collections.abc import Iterator

from whosaw.runtime.party import Party


def spans(count: int, size: int) -> list[slice]:
    """Cut `count` values into slices of `size`, of which the last may be shorter."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def runs(me: Party, label: str, count: int, size: int) -> Iterator[slice]:
    """Go through `spans(count, size)`, showing progress if there are several."""
    if count <= (size := max(1, size)):
        yield from spans(count, size)
        return
    with me.progress(label, count) as advance:
        for span in spans(count, size):
            yield span
            advance(span.stop - span.start)
