"""The Wyoming protocol: framing, a client, a server, and nookvox's additions to it."""
