"""How a Wyoming server drains."""

import asyncio
import socket

import pytest
from wyoming.event import Event

from nookvox.core import limits
from nookvox.core.wyoming import server
from nookvox.core.wyoming.wire import connect, encode
from rig.waiting import wait_until


class Echo:
    role = "echo"

    async def serve(self, client):
        while await client.next_request("begin"):
            await client.send(await client.read())


@pytest.fixture
async def echo():
    endpoint = server.Server(Echo())
    await endpoint.bind("tcp://127.0.0.1:0")
    await endpoint.open()
    yield endpoint
    await endpoint.close()


@pytest.mark.parametrize("turns", range(5))
async def test_a_client_that_has_connected_is_served_however_far_its_accepting_has_come(echo, turns):
    with socket.create_connection((echo.address.host, echo.address.port), 10) as client:
        for _ in range(turns):
            await asyncio.sleep(0)
        draining = asyncio.create_task(echo.drain())
        await asyncio.sleep(0.05)
        client.sendall(encode(Event("begin")) + encode(Event("hello")))
        assert b"hello" in await asyncio.to_thread(client.recv, 100)
    await draining


async def test_a_request_that_never_ends_gets_an_error(echo, monkeypatch):
    monkeypatch.setattr(limits, "DRAIN_S", 0.1)
    monkeypatch.setattr(server, "FIRST_REQUEST_S", 0.1)
    with await connect(str(echo.address)) as connection:
        await connection.send(Event("begin"))
        await asyncio.to_thread(wait_until, lambda: any(each.in_request for each in list(echo._clients)), "a request")
        await echo.drain()
        assert "had to stop" in (await connection.read(10)).data["text"]
