"""This host's addresses, and who may connect to it."""

import socket
from collections.abc import Iterator, Sequence
from ipaddress import IPv4Address, IPv4Interface, IPv6Address, IPv6Interface, ip_address, ip_interface, ip_network

import ifaddr

from nookvox.core.net.uri import Unix, parse_uri

# ipaddress's is_private also covers documentation and reserved ranges.
PRIVATE = [
    ip_network(text)
    for text in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "fc00::/7", "fe80::/10")
]

# Home Assistant dials one advertised address only, and cannot reach those of containers and tunnels.
VIRTUAL_ADAPTERS = ("docker", "br-", "veth", "virbr", "hassio", "cni", "flannel", "podman", "tun", "wg", "tailscale")


def _interfaces() -> Iterator[tuple[str, IPv4Interface | IPv6Interface]]:
    for adapter in ifaddr.get_adapters():
        for entry in adapter.ips:
            address = entry.ip if isinstance(entry.ip, str) else entry.ip[0]
            yield adapter.name, ip_interface(f"{address}/{entry.network_prefix}")


def reachable_addresses() -> list[str]:
    """The IPv4 addresses at which other hosts can find this one."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as route:
        # Connecting a datagram socket sends nothing; it only picks the interface that multicast would leave by.
        main = None if route.connect_ex(("224.0.0.251", 5353)) else route.getsockname()[0]
    return sorted(
        str(interface.ip)
        for name, interface in _interfaces()
        if interface.version == 4
        and not (interface.is_loopback or interface.is_link_local)
        and (str(interface.ip) == main or not name.startswith(VIRTUAL_ADAPTERS))
    )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_on_this_host(uri: str) -> bool:
    """Whether what is sent to this address stays on this host."""
    address = parse_uri(uri)
    return isinstance(address, Unix) or is_loopback(address.host)


def one_ipv4(host: str) -> str | None:
    """The host of a listening address, if that is one IPv4 address and not all of them."""
    return host if host.replace(".", "").isdigit() and host != "0.0.0.0" else None


def is_own_address(host: str) -> bool:
    return any(str(interface.ip) == host for _, interface in _interfaces())


def may_connect(peer: str, allow_from: Sequence[str]) -> bool:
    """Whether the setting `allow_from` lets this address in. This host's own are always allowed."""
    address: IPv4Address | IPv6Address = ip_address(peer.partition("%")[0])
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    if address.is_loopback or "any" in allow_from:
        return True
    networks = [ip_network(rule) for rule in allow_from if rule != "private"]
    if "private" in allow_from:
        networks += PRIVATE + [interface.network for _, interface in _interfaces()]
    return any(address in network for network in networks) or is_own_address(str(address))
