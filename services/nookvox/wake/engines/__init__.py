"""The wake word engines."""
