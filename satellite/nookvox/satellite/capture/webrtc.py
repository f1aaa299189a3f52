"""WebRTC's noise suppression, gain control and echo cancellation."""

from pywebrtc_audio import AudioProcessor, EchoCanceller

from nookvox.core.audio.pcm import Framer, Samples

FRAME_SAMPLES = 160  # it pads anything that is not whole frames


class Enhancer:
    """Noise suppression and automatic gain."""

    def __init__(self, noise_suppression: int, max_gain_db: int) -> None:
        self._framer = Framer(FRAME_SAMPLES)
        self._processor = AudioProcessor(
            noise_suppression=noise_suppression > 0,
            ns_level=max(0, noise_suppression - 1),
            auto_gain_control=max_gain_db > 0,
            agc_max_gain_db=max_gain_db or 1,
        )

    def process(self, samples: Samples) -> Samples:
        whole = self._framer.frames(samples).ravel()
        return self._processor.process(whole) if len(whole) else whole


class WebrtcCanceller:
    """WebRTC's echo canceller. It also suppresses what a distorting speaker adds, and with it some of the speech."""

    latency_samples = 0

    def __init__(self) -> None:
        self._canceller = EchoCanceller()

    def process(self, heard: Samples, played: Samples, *, has_ended: bool) -> Samples:
        return self._canceller.process(heard, played)
