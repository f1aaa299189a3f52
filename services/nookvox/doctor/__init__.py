"""The checks of `nookvox doctor`, and the installer's sound test."""
