"""A --mic-command: faint hiss in real time, with the raw audio that appears in the given file mixed in once."""

import sys
import time
from itertools import count
from pathlib import Path

import numpy as np

CHUNK_SAMPLES, RATE_HZ = 640, 16000


def main(inbox):
    random, began, speech = np.random.default_rng(0), time.monotonic(), np.zeros(0, "<i2")
    for number in count(1):
        time.sleep(max(0, began + number * CHUNK_SAMPLES / RATE_HZ - time.monotonic()))
        if inbox.exists():
            speech = np.fromfile(inbox, "<i2")
            inbox.unlink()
        said, speech = np.split(speech, [CHUNK_SAMPLES])
        chunk = np.pad(said, (0, CHUNK_SAMPLES - len(said))) + random.normal(0, 10, CHUNK_SAMPLES)
        sys.stdout.buffer.write(chunk.astype("<i2").tobytes())
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
