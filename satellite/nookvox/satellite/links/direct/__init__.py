"""The link that calls each service itself, for when Home Assistant is not connected."""
