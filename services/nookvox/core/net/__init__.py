"""Network addresses, and zeroconf."""
