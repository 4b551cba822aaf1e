from whosaw import Integers, Message, Protocol
from whosaw.testing import assert_order_independent


class Entry(Message):
    value: int


def test_a_request_without_a_reply_reaches_the_server_before_its_sender_has_finished():
    ledger = Protocol("ledger")

    @ledger.role("client", holds=Integers(0, 9))
    async def client(me, value):
        with me.step("filing"):
            await me.send("server", Entry(value))

    @ledger.role("server", serves=True)
    async def server(me):
        return [entry.value async for _, entry in me.requests(Entry)]

    assert_order_independent(ledger, {"client": 4})
