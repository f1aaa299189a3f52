"""Piper, on onnxruntime."""
