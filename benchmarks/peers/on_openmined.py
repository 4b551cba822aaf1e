"""openmined-psi, with both sides in one thread."""

import private_set_intersection.python as psi
from harness import timed
from workloads.sets import COMMON, FIRST, SECOND


def intersection():
    def work():
        client, server = (side.CreateWithNewKey(True) for side in (psi.client, psi.server))
        setup = server.CreateSetupMessage(2**-40, len(FIRST), SECOND, psi.DataStructure.RAW)
        response = server.ProcessRequest(request := client.CreateRequest(FIRST))
        return client.GetIntersection(setup, response), (setup, request, response)

    figures, (places, messages) = timed(work)
    assert {FIRST[place] for place in places} == COMMON
    return figures._replace(bytes=sum(message.ByteSize() for message in messages), rounds=2)
