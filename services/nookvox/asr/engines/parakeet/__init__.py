"""NVIDIA's Parakeet models, on onnx-asr."""
