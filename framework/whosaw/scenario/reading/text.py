"""A text file, decoded a block at a time."""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path

from whosaw.runtime.errors import BadInput

MAX_FILE = 2**31 - 1
ENCODING_FIX = ', or give its `encoding`, such as "cp1252" or "utf-16"'

_BLOCK = 1 << 15  # bytes: little enough for a block's cells to stay in cache


def read_text(file: Path, encoding: str = "utf-8", *, most: int = MAX_FILE, fix: str = "") -> str:
    return "".join(text for _, text in text_blocks(file, encoding, most=most, fix=fix))


def text_blocks(
    file: Path, encoding: str, *, most: int = MAX_FILE, fix: str = ""
) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each with the number of its first. Every line end becomes "\\n"."""
    line, unended = 1, list[str]()
    try:
        for text in _decoded(file, encoding, most):
            if "\0" in text:
                cause = f"this is not text, for it has a zero byte; save it as UTF-8{fix}"
                raise BadInput(cause, file=file, line=line + text.count("\n", 0, text.index("\0")))
            if end := text.rfind("\n") + 1:
                yield line, "".join([*unended, text[:end]])
                line, unended = line + text.count("\n"), []
            unended.append(text[end:])
    except UnicodeDecodeError as error:
        line += error.object[: error.start].count(b"\n")
        cause = f"this is not {encoding.upper()} text; save it as UTF-8{fix}"
        raise BadInput(cause, file=file, line=line) from None
    except BadInput:
        raise
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot read {file}: {getattr(error, 'strerror', error)}") from None
    except LookupError:
        raise BadInput(f"unknown encoding {encoding!r}", key=("encoding",)) from None
    if rest := "".join(unended):
        yield line, rest


def _decoded(file: Path, encoding: str, most: int) -> Iterator[str]:
    size = file.stat().st_size
    with file.open(encoding=encoding) as stream:  # which refuses a codec that is not for text
        marked = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        decoder = codecs.getincrementaldecoder(marked)()
        decode, read = io.IncrementalNewlineDecoder(decoder, translate=True).decode, 0
        while max(size, read) <= most:  # a pipe has no size
            read += len(data := bytes(stream.buffer.read(_BLOCK)))
            yield decode(data, not data)
            if not data:
                return
    raise ValueError(f"it is over the limit of {(most + 1) >> 20} MiB")
