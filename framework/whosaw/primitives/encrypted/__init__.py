"""What Paillier cannot do alone: products, bits and comparisons, with the key holder's help."""

from whosaw.primitives.encrypted._conversion import from_shared, to_shared
from whosaw.primitives.encrypted._opening import receive_opened
from whosaw.primitives.encrypted._session import KeyHolder, assist
from whosaw.primitives.encrypted._traffic import AssistTraffic

__all__ = ["AssistTraffic", "KeyHolder", "assist", "from_shared", "receive_opened", "to_shared"]
