"""The speech-to-text engines."""
