"""The device in the room: microphone, speaker, one state machine and its links."""
