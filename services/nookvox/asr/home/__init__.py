"""What can be said in this home, and how that mends a transcript and ends a turn."""
