"""What Paillier cannot do alone: products, bits and comparisons, with the key holder's help."""

from whosaw.primitives.encrypted._conversion import from_shared, to_shared
from whosaw.primitives.encrypted._opening import receive_opened
from whosaw.primitives.encrypted._session import KeyHolder, assist

__all__ = ["KeyHolder", "assist", "from_shared", "receive_opened", "to_shared"]
