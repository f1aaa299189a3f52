"""The planner, which ranks the ways to run each engine on a machine. Nothing here does I/O."""
