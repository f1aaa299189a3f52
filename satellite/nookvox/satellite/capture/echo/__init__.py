"""Echo cancellation: takes what the speaker plays out of the microphone's audio."""
