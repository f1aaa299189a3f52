"""A home network in miniature: hosts on one switch, with multicast and with no way out."""

import socket
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from ipaddress import IPv4Network
from pathlib import Path
from typing import ParamSpec, Self, TypeVar

from rig.namespace import Namespace
from rig.process import Argv, Env, Process, describe, environment
from rig.waiting import wait_until

P = ParamSpec("P")
T = TypeVar("T")

SUBNET = IPv4Network("192.168.77.0/24")


class Network:
    def __init__(self) -> None:
        self._addresses = map(str, list(SUBNET.hosts())[9:])
        self._hosts: list[Host] = []
        self._switch = Namespace("switch")
        # With snooping on and no router to ask who is listening, a bridge may drop multicast.
        self._switch.ip("link add name switch type bridge mcast_snooping 0", "link set switch up")

    def new_address(self) -> str:
        """An address that no host has had."""
        return next(self._addresses)

    def add_host(self, name: str) -> "Host":
        host = Host(name, self.new_address(), self._switch, port=f"port{len(self._hosts)}")
        self._hosts.append(host)
        return host

    def close(self) -> None:
        with ExitStack() as stack:
            for part in (self._switch, *self._hosts):
                stack.callback(part.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Host:
    """Has its own interfaces (lo and eth0) and host name. It shares the files, so Unix sockets cross hosts."""

    def __init__(self, name: str, address: str, switch: Namespace, port: str) -> None:
        self.name = name
        self._switch = switch
        self._port = port
        self._processes: list[Process] = []
        self._namespace = Namespace(name)
        switch.ip(f"link add name {port} up type veth peer name eth0 netns {self._namespace.path}")
        self._namespace.ip("link set lo up", "link set eth0 up")
        self.reconnect()
        self.set_address(address)

    def set_address(self, address: str) -> None:
        """Replace the address, as a new DHCP lease does."""
        self._namespace.ip("address flush dev eth0 scope global")
        self._namespace.ip(f"address add {address}/{SUBNET.prefixlen} dev eth0", "route replace 224.0.0.0/4 dev eth0")
        self.address = address

    def disconnect(self) -> None:
        """Lose every packet in silence: connections hang, and nobody is told."""
        self._switch.ip(f"link set {self._port} nomaster")

    def reconnect(self) -> None:
        self._switch.ip(f"link set {self._port} master switch")

    def command(self, argv: Argv) -> list[str]:
        """`argv`, made to run on this host, for a caller that starts it itself."""
        return self._namespace.command(argv)

    def start(self, argv: Argv, *, env: Env | None = None, cwd: Path | None = None) -> Process:
        """Start a program, which ends with the network at the latest."""
        process = Process(self._namespace.command(argv), env=env, cwd=cwd, name=f"{self.name}: {describe(argv)}")
        self._processes.append(process)
        return process

    def run(
        self, argv: Argv, *, env: Env | None = None, cwd: Path | None = None, timeout: float = 120, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Run a program to its end, and return its output as text."""
        result = subprocess.run(
            self._namespace.command(argv),
            env=environment(env),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        if check and result.returncode:
            raise RuntimeError(f"{self.name}: {describe(argv)} exited with {result.returncode}:\n{result.stderr}")
        return result

    def call(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a function inside the host. The sockets and threads that it makes stay there, whoever uses them."""
        return self._namespace.call(lambda: function(*args, **kwargs))

    def wait_for_port(self, port: int, timeout: float = 60) -> None:
        wait_until(lambda: self.is_listening(port), f"port {port} of {self.name}", timeout)

    def is_listening(self, port: int) -> bool:
        with self.call(socket.socket) as probe:
            probe.settimeout(1)
            return probe.connect_ex((self.address, port)) == 0

    def close(self) -> None:
        with ExitStack() as stack:
            for part in (self._namespace, *self._processes):
                stack.callback(part.close)
