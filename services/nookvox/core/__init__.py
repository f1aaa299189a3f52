"""What every role shares: settings, audio, the Wyoming protocol, networking and worker processes."""
