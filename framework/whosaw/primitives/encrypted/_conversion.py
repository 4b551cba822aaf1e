"""Between an array that one party has encrypted under the other's key, and one that both share."""

import numpy as np

from whosaw.primitives.encrypted._link import Cells, Evaluator, Holder, bounded, check_fits
from whosaw.primitives.paillier import Encrypted, PaillierKey, PaillierPublicKey
from whosaw.primitives.paillier._layout import SLACK, draw_masks
from whosaw.primitives.paillier._plain import Range
from whosaw.primitives.shared import Pair, Shared, plain
from whosaw.primitives.shared.secret import roomy
from whosaw.primitives.shared.shares import Kind
from whosaw.runtime.messages import Message
from whosaw.runtime.party import Party


class Form(Message):
    shape: tuple[int, ...]
    kind: tuple[int, int, int, bool]


async def to_shared(me: Party, two: Pair, held: Encrypted | PaillierKey) -> Shared:
    """Both of a pair call this: one with the encrypted array, the other with its private key."""
    if isinstance(held, PaillierKey):
        holder = Holder(me, two.peer, held)
        with holder.step("to shared"):
            form = await me.receive(two.peer, Form)
            kind, own = Kind(*form.kind), await holder.borrow(form.shape)
    else:
        if bounded(held).scale.bit_count() > 1:
            raise ValueError(f"a shared array needs a power of two as scale, not {held.scale}")
        evaluator = Evaluator(me, two.peer)
        kind = Kind(*held._bounds, held.scale.bit_length() - 1, False)
        with evaluator.step("to shared"):
            await me.send(two.peer, Form(held.shape, kind))
            own = await evaluator.split(held)
    bits = roomy(kind.low, kind.high)
    return two.from_residues(own, bits=bits, bounds=kind.bounds, fraction=kind.fraction)


async def from_shared(
    me: Party, two: Pair, x: Shared, key: PaillierKey | PaillierPublicKey
) -> Encrypted | None:
    """Both of a pair call this. The one with the public key gets the array, and the other None.

    Shares wrap around their ring, and ciphertexts would not. So the key holder encrypts, in place
    of its share, the values less masks that the evaluator adds back.
    """
    if not isinstance(key, PaillierKey | PaillierPublicKey):
        raise TypeError(f"expected a Paillier key, not {type(key).__name__}")
    scale = 1 << x.fraction
    bounds = Range(*(int(end * scale) for end in x.bounds))
    check_fits(key._group, bounds)
    size = 1 << bounds.span.bit_length() + SLACK
    if isinstance(key, PaillierKey):
        holder = Holder(me, two.peer, key)
        with holder.step("from shared"):
            mask = await two.input(two.peer, bounds=(0, size - 1))
            masked = await (x * scale - mask).open(to=me.name)
            await holder.answer_all(np.asarray(plain.exact(masked) // 1, object))
        return None
    evaluator = Evaluator(me, two.peer)
    with evaluator.step("from shared"):
        masks = draw_masks(size, x.shape, me.random)
        mask = await two.input(me.name, masks, bounds=(0, size - 1))
        await (x * scale - mask).open(to=two.peer)
        cells = await evaluator.unmasked(Cells(key._group, masks, bounds, False), masks)
    return cells.encrypted(scale, scale)
