"""The smallest protocol around each form of set intersection, for its own audit."""

from hypothesis import strategies as st

from whosaw import Integers, Keyed, Protocol, Sets
from whosaw.primitives import (
    PaillierParams,
    intersect,
    pair,
    plain_intersection,
    private_join,
    private_matching,
)

ALONE = {"ann": "holder", "bob": "holder"}
DEALT = ALONE | {"dee": "dealer"}


def with_room_for_twins(most, world):
    """Each party has an id that the other lacks, so that no output fixes an input."""
    sets = [
        st.sets(st.integers(2, 5), min_size=1, max_size=most).map({own}.union) for own in (0, 1)
    ]
    return st.fixed_dictionaries(dict(zip(ALONE, sets, strict=True))).map(world.with_inputs)


def revealing(function, to, most=3, **options):
    protocol = Protocol("revealing", params=PaillierParams)

    @protocol.role(
        "holder", holds=Sets(range(8), max_size=most + 1, private_size=bool(options)), count=2
    )
    async def holder(me, ids):
        return await function(me, "bob" if me.name == "ann" else "ann", ids, to=to, **options)

    @protocol.ideal
    def ideal(world):
        return dict.fromkeys([to] if to else ALONE, plain_intersection(*world.inputs.values()))

    protocol.worlds(lambda world: with_room_for_twins(most, world))
    return protocol


joining = Protocol("joining")


@joining.role("holder", holds=Keyed(range(5), Integers(0, 3), max_size=3), count=2)
async def holder(me, table):
    join = await private_join(me, await pair(me), table, bounds=(0, 3), left="ann")
    return await (join.values["ann"] + join.values["bob"]).sum().open(to="ann")


@joining.ideal
def ann_learns_the_total(world):
    ann, bob = world.inputs["ann"], world.inputs["bob"]
    return {"ann": sum(ann[id_] + bob[id_] for id_ in ann if id_ in bob)}


AUDITS = {
    "intersect, to one": (revealing(intersect, "ann"), ALONE, ["intersection"]),
    "intersect, to both": (revealing(intersect, None), ALONE, ["intersection"]),
    "intersect, padded": (revealing(intersect, None, pad_to=4), ALONE, ["intersection"]),
    "private_matching": (revealing(private_matching, "ann"), ALONE, ["matching"]),
    "private_join": (joining, ALONE, ["join"]),
    "private_join, with a dealer": (joining, DEALT, ["join"]),
    "oblivious function": (revealing(intersect, "ann", most=1), ALONE, ["intersection", "oprf"]),
}
