"""Arrays that two parties hold in additive shares and compute on as if with numpy."""

from whosaw.primitives.shared import plain
from whosaw.primitives.shared.array import Shared
from whosaw.primitives.shared.counting import count_together, counting_traffic
from whosaw.primitives.shared.dealer import serve_dealer
from whosaw.primitives.shared.session import Pair, pair
from whosaw.primitives.shared.shares import Share, combine, receive_output, send_input, split
from whosaw.primitives.shared.traffic import Traffic

__all__ = [
    "Pair",
    "Share",
    "Shared",
    "Traffic",
    "combine",
    "count_together",
    "counting_traffic",
    "pair",
    "plain",
    "receive_output",
    "send_input",
    "serve_dealer",
    "split",
]
