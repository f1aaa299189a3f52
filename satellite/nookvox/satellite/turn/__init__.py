"""A turn, from the wake word to the reply: the state machine, the runtime that drives it, and timers."""
