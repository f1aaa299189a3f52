"""A model that passes for one that a user has trained: the built-in "stop", under any name."""

import shutil

from nookvox.models.wake_words import STOP_FOLDER

MODEL = STOP_FOLDER / "stop.tflite"


def add_trained_word(data_dir, name):
    (data_dir / "wake-words").mkdir(parents=True, exist_ok=True)
    return shutil.copy(MODEL, data_dir / f"wake-words/{name}.tflite")
