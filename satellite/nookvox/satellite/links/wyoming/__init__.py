"""The link to Home Assistant over the Wyoming protocol."""
