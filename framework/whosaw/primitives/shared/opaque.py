"""What every kind of secret-shared array offers: a public shape, and nothing of its values."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from copy import deepcopy
from typing import Any, NoReturn, Self

from whosaw.primitives.shared.ring import Array
from whosaw.primitives.shared.shares import Bounds, Kind
from whosaw.runtime.errors import ProtocolError


class Opaque(ABC):
    __slots__ = ()
    __array_ufunc__ = None  # makes `array * shared` come to the subclass

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]: ...

    @property
    @abstractmethod
    def _kind(self) -> Kind: ...

    @abstractmethod
    def _arranged(self, move: Callable[[Array], Any]) -> Self:
        """Apply a function that only moves, drops or repeats cells."""

    def __bool__(self) -> NoReturn:
        raise ProtocolError("a shared array is secret: `open` it to branch on it")

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise ProtocolError("numpy cannot read a shared array: use its methods, or `open` it")

    def __await__(self) -> Generator[Any, None, Self]:
        """Awaiting a local result is harmless, so code need not know which factor is public."""
        yield from ()
        return self

    @property
    def bounds(self) -> Bounds:
        return self._kind.bounds

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a shared number has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> Self:
        if any(isinstance(part, Opaque) for part in (key if isinstance(key, tuple) else [key])):
            raise ProtocolError("an index must be public: for a pair's shared places use `take`")
        key = deepcopy(key)  # it may be applied again later, in a wider ring
        return self._arranged(lambda data: data[key])

    def reshape(self, *shape: Any) -> Self:
        return self._arranged(lambda data: data.reshape(*shape))

    def transpose(self, *axes: Any) -> Self:
        return self._arranged(lambda data: data.transpose(*axes))

    @property
    def T(self) -> Self:  # noqa: N802
        return self.transpose()
