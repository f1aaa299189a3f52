"""The wake word service."""
