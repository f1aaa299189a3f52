"""The public HTTP API: transcription, speech, health and metrics."""
