"""What every echo canceller offers."""

from typing import Protocol

from nookvox.core.audio.pcm import Samples

STEP_SAMPLES = 1280


class Canceller(Protocol):
    """An echo canceller, which works in steps of 80 ms and reads the reference itself. This one leaves the echo in."""

    latency_samples: int = 0

    def begin(self) -> None:
        """Note that the speaker has begun to play. The microphone's audio since the last step was not shown."""
        return

    @property
    def needs_reference(self) -> bool:
        """Whether the next step should wait for more of the reference."""
        return False

    def process(self, heard: Samples, waiting_samples: int, *, is_cut_off: bool) -> Samples:
        """Clean one step, behind which more of the microphone's audio may be waiting.

        After a sound `is_cut_off`, the last of the reference may never have been heard.
        """
        return heard
