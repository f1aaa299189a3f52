"""Watches the parts of a turn's path that nothing else would notice failing, and tries that path on request."""
