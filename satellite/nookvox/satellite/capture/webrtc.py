"""WebRTC's noise suppression, gain control and echo cancellation."""

from pywebrtc_audio import AudioProcessor, EchoCanceller

from nookvox.core.audio.pcm import Framer, Samples
from nookvox.satellite.capture.echo.protocol import STEP_SAMPLES, Canceller
from nookvox.satellite.capture.echo.recent import RecentAudio

FRAME_SAMPLES = 160  # it pads anything that is not whole frames
MAX_LAG_SAMPLES = 4 * STEP_SAMPLES  # behind the reference, which a slow microphone would otherwise make grow for good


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


class WebrtcCanceller(Canceller):
    """WebRTC's echo canceller. It also suppresses what a distorting speaker adds, and with it some of the speech."""

    def __init__(self, reference: RecentAudio) -> None:
        self._reference = reference
        self._canceller = EchoCanceller()
        self._position: int | None = None  # in the reference, of the next step

    def begin(self) -> None:
        self._position = None

    @property
    def needs_reference(self) -> bool:
        return self._position is not None and self._position + STEP_SAMPLES > self._reference.end

    def process(self, heard: Samples, waiting_samples: int, *, is_cut_off: bool) -> Samples:
        newest = self._reference.end - STEP_SAMPLES
        if self._position is None or not 0 <= newest - self._position <= waiting_samples + MAX_LAG_SAMPLES:
            self._position = newest
        self._position += STEP_SAMPLES
        return self._canceller.process(heard, self._reference.samples(self._position - STEP_SAMPLES, self._position))
