"""Observe the machine, and plan where each engine runs."""
