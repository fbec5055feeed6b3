"""A call that is refused before its request has arrived still gets the real error, through the balancer too."""

from contextlib import closing

import nearbound
import numpy as np
import pytest
from nearbound import messages

from tests.cluster.balancer import Balancer
from tests.support.http import Http

KEY = "the-right-key-0123456789"


def test_an_upload_with_a_wrong_key_is_told_so(start_server, tmp_path):
    server = start_server(env={"NEARBOUND_KEYS": f"admin:{KEY}"}, key=KEY)
    items = [{"id": str(row), "vector": vector} for row, vector in enumerate(np.ones((1500, 256)).tolist())]
    upsert = messages.UpsertItemsRequest(collection="items", items=items)
    with closing(Balancer.before(server, tmp_path)) as balancer:
        for target in server, balancer:
            with nearbound.Client(target.address, key="a-wrong-key-0123456789", retry_seconds=0) as client:
                for _ in range(10):
                    with pytest.raises(nearbound.UnauthenticatedError):
                        client.call("UpsertItems", upsert)
                    with pytest.raises(nearbound.UnauthenticatedError):
                        client.call("Restore", [{"data": bytes(1 << 20)}] * 3)
                    assert Http(target).post("UpsertItems", bytes(5_000_000)).failure == (401, "UNAUTHENTICATED")
