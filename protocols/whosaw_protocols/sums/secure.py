"""`secure-sum`: every holder learns the exact total, and no coalition learns more."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from whosaw import Cost, Integers, Params, Party, Protocol, World
from whosaw.primitives import aggregate, aggregation_cost


class SumParams(Params):
    bits: Annotated[int, Meta(ge=1, le=4096)] = 64
    """The width of each holder's signed integers. The total gets as many more as it needs."""

    @property
    def bound(self) -> int:
        return 1 << self.bits - 1


def summands(params: SumParams) -> Integers:
    return Integers(-params.bound, params.bound - 1, shape=..., same_shape=True)


secure_sum = Protocol(
    "secure-sum", params=SumParams, summary="The total of the holders' integers or arrays"
)


@secure_sum.role("holder", holds=summands, many=2)
async def holder(me: Party, values: Any) -> Any:
    return await aggregate(me, me.parties("holder"), values, bound=me.params.bound)


@secure_sum.ideal
def everyone_learns_the_total(world: World) -> dict[str, Any]:
    arrays = [np.asarray(values) for values in world.inputs.values()]
    reach = sum(max(-int(x.min(initial=0)), int(x.max(initial=0))) for x in arrays)
    total = sum(x.astype(np.int64 if x.ndim and reach < 2**63 else object) for x in arrays)
    if isinstance(total, np.ndarray) and np.all((total >= -(2**63)) & (total < 2**63)):
        total = total.astype(np.int64, copy=False)
    return dict.fromkeys(world.parties("holder"), total)


@secure_sum.costs
def costs(world: World, party: str) -> Cost:
    if party not in world.inputs:
        return Cost()
    names, values = list(world.roles), np.size(world.inputs[party])
    return aggregation_cost(len(names), names.index(party), values, bound=world.params.bound)


@secure_sum.worlds
def one_shape_for_all(world: World) -> Any:
    from hypothesis import strategies as st
    from hypothesis.extra.numpy import arrays

    cells = st.integers(-world.params.bound, world.params.bound - 1)

    def inputs(shape: tuple[int, ...]) -> Any:
        values = arrays(object, shape, elements=cells, fill=st.nothing()) if shape else cells
        return st.fixed_dictionaries(dict.fromkeys(world.parties("holder"), values))

    return st.sampled_from([(), (1,), (3,), (2, 2)]).flatmap(inputs).map(world.with_inputs)
