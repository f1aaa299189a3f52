"""Where the mixer's blocks go: to a sound device, or to the user's own program."""
