"""Makes a wake word model from a typed phrase. `trainer.py` describes the steps."""
