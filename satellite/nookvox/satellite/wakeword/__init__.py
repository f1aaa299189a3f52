"""Listening for the wake word, and for "stop"."""
