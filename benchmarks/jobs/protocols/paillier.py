"""A small protocol around each of the public-key primitives."""

import numpy as np

from whosaw import Integers, Message, Protocol, Sets
from whosaw.primitives import (
    Encrypted,
    KeyHolder,
    PaillierParams,
    RsaEncrypted,
    RsaPublicKey,
    assist,
    paillier_key,
    plain_intersection,
    private_matching,
    rsa_key,
)

RECORDS = Integers(0, 255, shape=(None, None))


class Sealed(Message):
    values: Encrypted


product = Protocol("paillier-product", params=PaillierParams)


@product.role("client", holds=RECORDS)
async def client(me, records):
    key, largest = await paillier_key(me), records.shape[1] * 255 * 15

    def encrypted():
        return key.encrypt(records, bounds=(0, 255), smallest=0, largest=largest)

    await me.send("server", Sealed(await me.compute(encrypted)))
    return await me.compute(key.decrypt, (await me.receive("server", Sealed)).values)


@product.role("server", holds=Integers(0, 15, shape=(None, None)))
async def server(me, weights):
    records = (await me.receive("client", Sealed)).values
    await me.send("client", Sealed(await me.compute(lambda: records @ weights)))


@product.ideal
def the_client_learns_the_product(world):
    return {"client": world.inputs["client"] @ world.inputs["server"]}


RADIUS = 128
near = Protocol("paillier-near", params=PaillierParams)


@near.role("traveller", holds=RECORDS)
async def traveller(me, points):
    key = await paillier_key(me)
    await me.send("shop", Sealed(await me.compute(lambda: key.encrypt(points, bounds=(0, 255)))))
    await assist(me, "shop", key)


@near.role("shop", holds=RECORDS)
async def shop(me, points):
    gaps = ((await me.receive("traveller", Sealed)).values - points).within(-255, 255)
    async with KeyHolder(me, "traveller") as holder:
        far = await holder.at_least(await holder.dot(gaps, gaps), RADIUS**2)
        return await holder.open(far)


@near.ideal
def the_shop_learns_which_pairs_are_far_apart(world):
    gaps = world.inputs["traveller"] - world.inputs["shop"]
    return {"shop": (np.vecdot(gaps, gaps) >= RADIUS**2).astype(int)}


matching = Protocol("private-matching", params=PaillierParams)


@matching.role("chooser", holds=Sets())
async def chooser(me, ids):
    return await private_matching(me, "sender", ids, to="chooser")


@matching.role("sender", holds=Sets())
async def sender(me, ids):
    await private_matching(me, "chooser", ids, to="chooser")


@matching.ideal
def the_chooser_learns_the_common_ids(world):
    return {"chooser": plain_intersection(world.inputs["chooser"], world.inputs["sender"])}


class Address(Message):
    key: RsaPublicKey


class Letter(Message):
    values: RsaEncrypted


post = Protocol("rsa-post")


@post.role("writer", holds=Integers(0, 2**62, shape=(None,)))
async def writer(me, values):
    key, random = (await me.receive("reader", Address)).key, me.random
    sealed = await me.compute(lambda: key.encrypt(values.tolist(), width=8, random=random))
    await me.send("reader", Letter(sealed))


@post.role("reader")
async def reader(me):
    key = await rsa_key(me)
    await me.send("writer", Address(key.public))
    return sum(await me.compute(key.decrypt, (await me.receive("writer", Letter)).values))


@post.ideal
def the_reader_learns_the_total(world):
    return {"reader": sum(world.inputs["writer"].tolist())}
