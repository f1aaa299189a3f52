"""Whisper on onnxruntime and the CPU, built from the file that CTranslate2 loads. Each step can be steered."""
