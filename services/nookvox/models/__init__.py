"""The catalogues of models, and the downloads that put a model on the disk whole or not at all."""
