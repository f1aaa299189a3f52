"""`nookvox demo`: one whole turn, with no microphone, speaker or Home Assistant."""
