"""Written text to spoken text. Everything here is pure; `reader` puts it together."""
