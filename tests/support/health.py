"""A running service's account of itself."""

from support.client import Client


def health_of(service):
    """The health that a service, or the one on a port, adds to its `info` event."""
    with Client(getattr(service, "port", service)) as client:
        client.send("describe")
        return client.read().data["nookvox"]
