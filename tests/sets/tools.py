"""Runs one async function at two parties, for real or on stand-ins."""

from whosaw import Protocol
from whosaw.primitives import PaillierParams
from whosaw.testing import simulate

SMALL = {"key_bits": 512, "insecure_small_keys": True}


def between(body, *, real=True, dealer=False, **options):
    """A simulated run of `body(me, peer)` at ann and at bob."""
    protocol = Protocol("test", params=PaillierParams)

    @protocol.role("holder", count=2)
    async def holder(me):
        return await body(me, "bob" if me.name == "ann" else "ann")

    roles = {"ann": "holder", "bob": "holder"} | ({"dee": "dealer"} if dealer else {})
    options = {"params": SMALL} | options
    return simulate(protocol, {}, roles=roles, real=real, **options)
