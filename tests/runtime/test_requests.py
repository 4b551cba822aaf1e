"""A server's randomness: it may meet one step many times, and must not repeat itself."""

import whosaw
from whosaw import Integers, Message, Protocol


class Draws(Message):
    values: list[int]


def serve(draw):
    """What the server drew before serving, and what each of two clients got for two requests."""
    protocol = Protocol("serving")

    @protocol.role("client", holds=Integers(0, 1), count=2)
    async def client(me, _):
        drawn = []
        for _ in range(2):
            await me.send("server", Draws([]))
            drawn += (await me.receive("server", Draws)).values
        return drawn

    @protocol.role("server", serves=True)
    async def server(me):
        own = draw(me)
        async for sender, _ in me.requests(Draws):
            await me.send(sender, Draws(draw(me)))
        return own

    outputs = whosaw.run(protocol, [0, 0]).outputs
    return outputs["server"], outputs["client1"], outputs["client2"]


def test_no_draw_or_key_is_shared_between_requests_or_with_the_server_itself():
    def draw(me):
        with me.step("inner"):
            inner = me.random.below(2**128)
        return [inner, me.random.below(2**128), me.key_random().below(2**128)]

    draws = [value for values in serve(draw) for value in values]
    assert len(set(draws)) == len(draws) == 15


def test_matching_requests_meet_one_common_stream():
    own, first, second = serve(lambda me: [me.common_random("deal").below(2**128)])
    assert first == second
    assert len({*own, *first}) == 3
