"""Detects the machine's hardware, plans where each engine runs, and installs the GPU builds."""
