"""The end-to-end tests send multicast and bind 0.0.0.0, which is harmless only while the rig is sealed."""

import json
import socket
from ipaddress import ip_address

import pytest

from rig.network import SUBNET, Host, Network

GROUP = ("224.0.0.251", 5353)


def udp_socket(host: Host) -> socket.socket:
    udp = host.call(socket.socket, type=socket.SOCK_DGRAM)
    udp.bind(("0.0.0.0", GROUP[1]))
    udp.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, ip_address(GROUP[0]).packed + bytes(4))
    return udp


def test_hosts_reach_each_other_and_nothing_else(network: Network) -> None:
    kitchen, server = network.add_host("kitchen"), network.add_host("server")

    # Checked before anything is sent: no route leads beyond the switch, and this machine's loopback is out of reach.
    routes = json.loads(kitchen.run(["ip", "-json", "route"]).stdout)
    assert {route["dst"] for route in routes} == {str(SUBNET), "224.0.0.0/4"}
    assert [name for _, name in kitchen.call(socket.if_nameindex)] == ["lo", "eth0"]
    with socket.create_server(("127.0.0.1", 0)) as outside, pytest.raises(ConnectionRefusedError):
        kitchen.call(socket.create_connection, outside.getsockname())

    with (
        Network() as next_door,
        udp_socket(next_door.add_host("neighbour")) as neighbour,
        udp_socket(kitchen) as sender,
        udp_socket(server) as receiver,
    ):
        receiver.settimeout(5)
        for destination in (GROUP, (server.address, GROUP[1])):
            sender.sendto(b"hello", destination)
            assert receiver.recvfrom(16) == (b"hello", (kitchen.address, GROUP[1]))

        neighbour.settimeout(0.2)
        with pytest.raises(TimeoutError):
            neighbour.recv(16)
