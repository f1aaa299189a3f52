"""Runs roles in a process: start-up, signals, systemd and the add-ons' entry point."""
