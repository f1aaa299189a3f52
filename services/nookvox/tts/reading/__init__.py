"""Turns written text into the text that a voice should say. Nothing here does I/O; `reader` puts it together."""
