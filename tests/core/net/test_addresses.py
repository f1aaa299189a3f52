"""Who may connect."""

import socket

import pytest
from wyoming.event import Event, read_event, write_event

from nookvox.core.net.addresses import may_connect
from support.command import NOOKVOX

# From a range that is reserved for documentation, so neither private nor anyone's.
STRANGER = "203.0.113.7"


@pytest.mark.parametrize(
    ("peer", "rules", "allowed"),
    [
        *(
            (peer, ["private"], True)
            for peer in ("10.1.2.3", "172.31.0.1", "fd00::1", "fe80::1%eth0", "::ffff:10.0.0.1")
        ),
        *((peer, ["private"], False) for peer in (STRANGER, f"::ffff:{STRANGER}", "2001:db8::1")),
        ("::1", [], True),
        ("10.1.2.3", ["192.168.1.0/24"], False),
        (STRANGER, ["private", "203.0.113.0/24"], True),
        (STRANGER, ["any"], True),
    ],
)
def test_rules(peer, rules, allowed):
    assert may_connect(peer, rules) is allowed


def test_allow_from_between_hosts(network, data_dir):
    server, neighbour, stranger = map(network.add_host, ("server", "neighbour", "stranger"))
    stranger.set_address(STRANGER)
    for host in (server, stranger):
        host.run(["ip", "route", "add", "default", "dev", "eth0"])
    command = [NOOKVOX, "wake", "--no-zeroconf", "--data-dir", data_dir, "--uri"]
    default = server.start([*command, "tcp://0.0.0.0:1"])
    narrowed = server.start([*command, "tcp://0.0.0.0:2", "--allow-from", STRANGER])
    for service in (default, narrowed):
        service.wait_for_log("ready on")

    def answer(host, port):
        with host.call(socket.create_connection, (server.address, port), 10) as line, line.makefile("rwb") as file:
            write_event(Event("describe"), file)
            return read_event(file)

    assert [answer(host, 1).type for host in (neighbour, stranger, stranger)] == ["info", "error", "error"]
    assert default.log.count(f"refused {STRANGER}") == 1
    assert answer(stranger, 2).type == "info"
    assert "--allow-from" in answer(neighbour, 2).data["text"]

    server.run(["ip", "address", "add", "203.0.113.1/24", "dev", "eth0"])
    assert answer(stranger, 1).type == "info"  # it is now on one of the host's own subnets
