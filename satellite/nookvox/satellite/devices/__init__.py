"""Sound devices, through PortAudio or the user's own programs."""
