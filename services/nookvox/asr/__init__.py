"""The speech-to-text service."""
