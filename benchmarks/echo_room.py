"""A simulated room with a talker, the satellite's speaker and its microphone."""

import numpy as np

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples

RT60_S = (0.3, 0.6)
PLAYBACK_DELAY_S = (0.05, 0.25)
# Direct sound over reverberation: the talker is across the room, and the speaker is beside the microphone.
TALKER_DIRECT_DB, SPEAKER_DIRECT_DB = (0, 6), (7, 13)
FIRST_REFLECTION_S = 0.0025
DRIVE = (0.5, 1.0)  # of a tanh, at the reply's peak: about 2 to 7% of third harmonic
TALKER_LEVEL, HISS_LEVEL = 0.02, 2e-4  # root mean squares at the microphone: -34 and -74 dBFS
FRAME_SAMPLES = 320
ACTIVE_POWER = 0.01  # of the loudest frame's


def count(seconds: float) -> int:
    return round(seconds * SPEECH_RATE_HZ)


def _active_frames(audio: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The numbers and the powers of the frames that are not pauses."""
    power = (np.pad(audio, (0, -len(audio) % FRAME_SAMPLES)).reshape(-1, FRAME_SAMPLES) ** 2).mean(axis=1)
    numbers = np.flatnonzero(power >= ACTIVE_POWER * power.max())
    return numbers, power[numbers]


def sounding_span(audio: Samples) -> tuple[int, int]:
    """Where, in samples, the sound of a recording begins and ends."""
    numbers, _ = _active_frames(audio)
    return int(numbers[0]) * FRAME_SAMPLES, int(numbers[-1] + 1) * FRAME_SAMPLES


def _at_level(audio: Samples, level: float) -> Samples:
    return (audio * level / (np.sqrt(_active_frames(audio)[1].mean()) + 1e-12)).astype(np.float32)


def _convolve(audio: Samples, response: Samples) -> Samples:
    length = len(audio) + len(response) - 1
    size = 1 << length.bit_length()
    return np.fft.irfft(np.fft.rfft(audio, size) * np.fft.rfft(response, size), size)[:length]


class Room:
    """Each response is a direct sound, then noise that decays exponentially."""

    def __init__(self, chance: np.random.Generator) -> None:
        self._chance = chance
        self._rt60_s = chance.uniform(*RT60_S)
        self._from_talker = self._response(chance.uniform(*TALKER_DIRECT_DB))
        delay = count(chance.uniform(*PLAYBACK_DELAY_S))
        self._from_speaker = np.pad(self._response(chance.uniform(*SPEAKER_DIRECT_DB)), (delay, 0))
        self._drive = chance.uniform(*DRIVE)

    def talker(self, said: Samples) -> Samples:
        return _at_level(_convolve(said, self._from_talker), TALKER_LEVEL)

    def echo(self, played: Samples) -> Samples:
        """As loud as the talker."""
        distorted = np.tanh(self._drive * played / np.abs(played).max())
        return _at_level(_convolve(distorted, self._from_speaker), TALKER_LEVEL)

    def hiss(self, length: int) -> Samples:
        return self._chance.normal(0, HISS_LEVEL, length).astype(np.float32)

    def _response(self, direct_db: float) -> Samples:
        time_s = np.arange(count(self._rt60_s)) / SPEECH_RATE_HZ
        response = self._chance.standard_normal(len(time_s)) * 10 ** (-3 * time_s / self._rt60_s)
        response[: count(FIRST_REFLECTION_S)] = 0
        response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
        response[0] = 1
        return response.astype(np.float32)


def mixed(base: Samples, sound: Samples, at: int) -> Samples:
    """`base` with `sound` added from sample `at`. What sticks out at either end is cut off."""
    sound, at = sound[max(0, -at) :], max(0, at)
    result = base.copy()
    result[at : at + len(sound)] += sound[: len(base) - at]
    return result
