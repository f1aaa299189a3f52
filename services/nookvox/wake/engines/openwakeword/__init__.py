"""The openWakeWord engine, which also runs microWakeWord models."""
