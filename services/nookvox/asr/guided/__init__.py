"""Guided decoding: a beam search that may only spell out sentences of the home. It runs in the engine's worker."""
