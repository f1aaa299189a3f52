"""Sound in: the microphone, echo cancellation, and where a command starts and ends."""
