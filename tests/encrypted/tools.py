"""Runs one computation between an evaluator and a key holder."""

from whosaw import Message, Protocol
from whosaw.primitives import Encrypted, KeyHolder, PaillierParams, assist, paillier_key
from whosaw.testing import simulate

SMALL = PaillierParams(key_bits=512, insecure_small_keys=True)
ROLES = {"eve": "evaluator", "kay": "holder"}


class Arrays(Message):
    arrays: list[Encrypted]


def between(evaluator, holder, *, real=True, params=SMALL, **others):
    protocol = Protocol("pair", params=PaillierParams)
    for role, behaviour in {"evaluator": evaluator, "holder": holder, **others}.items():
        protocol.role(role)(behaviour)
    roles = ROLES | {name: name for name in others}
    return simulate(protocol, {}, roles=roles, params=params, real=real)


def computing(encrypt, compute, **options):
    """Kay encrypts, Eve computes with her help, and Kay decrypts the result, exactly."""

    async def holder(me):
        key = await paillier_key(me)
        await me.send("eve", Arrays(encrypt(key)))
        await assist(me, "eve", key)
        return key.decrypt(*(await me.receive("eve", Arrays)).arrays, exact=True)

    async def evaluator(me):
        arrays = (await me.receive("kay", Arrays)).arrays
        async with KeyHolder(me, "kay") as kay:
            result = await compute(kay, *arrays)
        await me.send("kay", Arrays([result]))

    return between(evaluator, holder, **options)


def computed(operands, compute, **options):
    """Each operand is its values and its options for `encrypt`."""

    def encrypt(key):
        return [key.encrypt(values, **how) for values, how in operands]

    return computing(encrypt, compute, **options).outputs["kay"]
