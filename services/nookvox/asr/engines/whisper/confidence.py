"""Judges a decoder's hypothesis: whether it is good, is noise, or needs decoding again in the full window."""

import zlib
from dataclasses import dataclass

MIN_LOG_PROBABILITY = -0.9  # per token
NO_SPEECH_PROBABILITY = 0.4
MAX_COMPRESSION = 2.4
TOKENS_PER_SECOND = 14  # fast speech, in scripts that take several tokens to a letter
SPARE_TOKENS = 12
MAX_TOKENS = 224
COMMAND_S = 8
MIN_SEGMENT_S = 1
TAIL_S = 0.5  # a clip ends this soon after its speech
TIMESTAMP_ERROR_S = 1


def token_limit(seconds: float) -> int:
    """The most tokens that speech of this length can plausibly take."""
    return min(MAX_TOKENS, SPARE_TOKENS + round(TOKENS_PER_SECOND * seconds))


@dataclass(frozen=True)
class Hypothesis:
    """The decoder's best text for one clip, with the figures that say how far to trust it."""

    text: str
    log_probability: float  # per token
    no_speech_probability: float
    hit_token_limit: bool
    closed_text: str = ""  # up to the last timestamp
    closed_at_s: float = 0
    expects_more: bool = False  # that timestamp opens another segment

    def stops_short_of(self, clip_s: float) -> bool:
        """Whether speech is left after the last timestamp. In a command, timestamps are too rough to say."""
        left_s = clip_s - self.closed_at_s
        may_be_left = clip_s > COMMAND_S and self.closed_at_s >= MIN_SEGMENT_S
        return may_be_left and left_s > (TAIL_S if self.expects_more else TAIL_S + TIMESTAMP_ERROR_S)

    @property
    def loops(self) -> bool:
        """Whether the decoder got stuck repeating itself."""
        raw = self.text.encode()
        words = ["".join(filter(str.isalnum, word)) for word in self.text.casefold().split()]
        # The decoder repeats the whole text or its last sentence, and may stop in the middle of that.
        said_twice = any(words[-length:] == words[-2 * length : -length] for length in range(2, len(words) // 2 + 1))
        return self.hit_token_limit or said_twice or len(raw) > MAX_COMPRESSION * len(zlib.compress(raw))

    @property
    def has_low_confidence(self) -> bool:
        return self.loops or not self.text or self.log_probability < MIN_LOG_PROBABILITY

    @property
    def is_noise(self) -> bool:
        """Whether the clip held no speech after all. A sneeze or a crow can get past the voice detector."""
        return self.no_speech_probability > NO_SPEECH_PROBABILITY and self.log_probability < MIN_LOG_PROBABILITY


def is_noise_after_all(full: Hypothesis, short: Hypothesis) -> bool:
    """Whether a clip is noise, going by both windows: the full one repeats itself, and either is unsure."""
    return full.loops and min(full.log_probability, short.log_probability) < MIN_LOG_PROBABILITY
