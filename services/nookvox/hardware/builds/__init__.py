"""The GPU builds: what they consist of, how they are installed, and which are there."""
