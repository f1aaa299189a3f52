"""Finds where the wake word ends and the command begins. The detection can come well inside the command."""

from dataclasses import dataclass

import numpy as np

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples


@dataclass(frozen=True)
class Timing:
    """When a wake word model fires, against the end of its word."""

    lateness_s: float
    spread_s: float  # this far past the expected end, a place must be 1 dB quieter to win; twice as far, 4 dB


# Measured with three Piper voices. Okay Nabu's model fires anywhere from 0.1 to 0.6 s late.
TIMINGS = {
    "okay nabu": Timing(0.33, 0.07),
    "hey mycroft": Timing(0.0, 0.02),
    "hey jarvis": Timing(0.0, 0.02),
    "alexa": Timing(-0.05, 0.02),
}
USUAL_TIMING = Timing(0.1, 0.05)
EARLY_SPREAD_S = 0.12  # wider, as a lost first word is worse than a trace of the wake word
LOOK_BACK_S, LOOK_AHEAD_S = 3, 0.3  # the audio needed from around the detection
WORD_S = 1.2
PAUSE_FRAMES = 23  # the silence inside a "p" or a "t" is shorter
SILENT_DB = -30  # against the word's peak; anything quieter is as good a pause

FRAME_SAMPLES = 160
_FRAMES_PER_S = SPEECH_RATE_HZ // FRAME_SAMPLES


@dataclass(frozen=True)
class WordEnd:
    """Where a wake word ends, in samples of the audio that was searched."""

    likeliest: int
    expected: int  # by the model's usual lateness alone


def find_word_end(audio: Samples, detected_at: int, phrase: str) -> WordEnd:
    """The quietest place near where the word should have ended."""
    power = (audio[: len(audio) - len(audio) % FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES) ** 2).mean(axis=1) + 1e-12
    detected = detected_at // FRAME_SAMPLES
    timing = TIMINGS.get(phrase.lower(), USUAL_TIMING)
    expected = detected - round(timing.lateness_s * _FRAMES_PER_S)
    if expected <= 0 or len(power) < PAUSE_FRAMES:
        return WordEnd(detected_at, detected_at)
    peak = power[max(0, detected - round(WORD_S * _FRAMES_PER_S)) : detected + 1].max()
    floor = max(peak * 10 ** (SILENT_DB / 10), 2 * np.percentile(power, 10))
    level_db = 10 * np.log10(np.maximum(np.convolve(power, np.ones(PAUSE_FRAMES) / PAUSE_FRAMES, "valid"), floor))
    middles = np.arange(len(level_db)) + PAUSE_FRAMES // 2
    spreads_s = np.where(middles < expected, EARLY_SPREAD_S, timing.spread_s)
    cost_db = level_db + ((middles - expected) / (spreads_s * _FRAMES_PER_S)) ** 2
    return WordEnd(int(middles[cost_db.argmin()]) * FRAME_SAMPLES, expected * FRAME_SAMPLES)
