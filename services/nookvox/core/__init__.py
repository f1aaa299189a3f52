"""What every role shares: settings, audio, the wire, discovery and workers."""
