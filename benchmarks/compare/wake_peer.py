"""The peers' wake word engines, alone. This file runs in their environment, and prints JSON.

wake_peer.py cpu|hear ENGINE PCM_FILE WORD...
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

STEP_S, STEP_BYTES = 0.08, 2560
THRESHOLD = 0.5
WARM_UP_STEPS = 25

Engine = Callable[[bytes], list[str]]  # from a step of audio to the words that reach the threshold


def _pyopen_wakeword(words: list[str]) -> Engine:
    from pyopen_wakeword import Model, OpenWakeWord, OpenWakeWordFeatures

    features = OpenWakeWordFeatures.from_builtin()
    models = {word: OpenWakeWord.from_builtin(Model(word)) for word in words}
    return lambda step: [
        word
        for embedding in features.process_streaming(step)
        for word, model in models.items()
        for score in model.process_streaming(embedding)
        if score >= THRESHOLD
    ]


def _openwakeword(words: list[str]) -> Engine:
    import openwakeword

    model = openwakeword.Model([openwakeword.models[word]["model_path"] for word in words])
    return lambda step: [
        word for word, score in model.predict(np.frombuffer(step, np.int16)).items() if score >= THRESHOLD
    ]


def main(task: str, name: str, file: str, *words: str) -> None:
    engine = {"pyopen-wakeword": _pyopen_wakeword, "openwakeword": _openwakeword}[name](list(words))
    audio = Path(file).read_bytes()
    steps = [audio[start : start + STEP_BYTES] for start in range(0, len(audio), STEP_BYTES)]
    if task == "hear":
        print(json.dumps([(word, index) for index, step in enumerate(steps) for word in engine(step)]))
        return
    for step in steps[:WARM_UP_STEPS]:
        engine(step)
    time.sleep(0.3)  # for the threads that numpy starts to fall idle
    began, cpu_s = time.monotonic(), time.process_time()
    for index, step in enumerate(steps, 1):
        time.sleep(max(0, began + index * STEP_S - time.monotonic()))
        engine(step)
    print(time.process_time() - cpu_s)


if __name__ == "__main__":
    main(*sys.argv[1:])
