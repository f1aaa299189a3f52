"""Where the wake word ends and the command begins. The detection comes some time after, often inside the command."""

import numpy as np

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples

# How late each model is in unbroken speech, as measured with two Piper voices.
LATENESS_S = {"okay nabu": 0.33, "hey mycroft": 0.25, "hey jarvis": 0.1, "alexa": 0.0}
USUAL_LATENESS_S = 0.15
SPREAD_S = 0.12
LOOK_AHEAD_S = 0.24  # audio needed from after the detection
PAUSE_S = 0.12  # the silence inside a "p" or "t" is shorter
QUIET_SHARE = 0.12  # of the wake word's level
ENDED_SHARE, ENDED_FRAMES = 0.25, 8

FRAME_SAMPLES = 160
_FRAMES_PER_S = SPEECH_RATE_HZ // FRAME_SAMPLES


def command_start(audio: Samples, detected_at: int, phrase: str, over_echo: bool = False) -> int:
    """The first pause around the detection; failing that, the quietest moment near where the word should end."""
    levels = np.sqrt((audio[: len(audio) - len(audio) % FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES) ** 2).mean(axis=1))
    detected = detected_at // FRAME_SAMPLES
    expected = detected - round(LATENESS_S.get(phrase.lower(), USUAL_LATENESS_S) * _FRAMES_PER_S)
    spread, pause = round(SPREAD_S * _FRAMES_PER_S), round(PAUSE_S * _FRAMES_PER_S)
    first = expected - spread
    if first <= 0 or len(levels) < expected + spread:
        return detected_at
    noise, word = np.percentile(levels, 10), levels[max(0, detected - _FRAMES_PER_S) : detected].max()
    # The last of an interrupted reply fills the pause after the word, so only the word's fading can show it.
    if over_echo and levels[detected - ENDED_FRAMES : detected].mean() < ENDED_SHARE * word:
        return detected_at
    is_quiet = levels < max(QUIET_SHARE * word, min(1.5 * noise, word / 3))
    for start in range(first, min(detected + spread, len(levels) - pause) + 1):
        if is_quiet[start : start + pause].all():
            return (start + pause // 2) * FRAME_SAMPLES
    smoothed = np.convolve(levels[first : expected + spread], np.ones(3), "valid")
    return (first + 1 + int(smoothed.argmin())) * FRAME_SAMPLES
