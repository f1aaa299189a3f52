"""The default echo canceller, which predicts the echo and subtracts it.

WebRTC's canceller also turns down whatever is said over the echo, which is just the wake word that we need to hear.

The canceller keeps two things: a model of the echo path, and its place in the reference, which is what was played.
While the prediction matches the microphone, it nudges the place to follow the drift between the two clocks, and
refines the model now and then. When it does not match, as at the start of a sound or after a buffer has run dry, it
looks for a place at which the model fits again. Failing that, it tries a new model.
"""

import numpy as np

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples
from nookvox.satellite.capture.echo.alignment import Match, compare, find_in
from nookvox.satellite.capture.echo.path import TAPS, EchoPath, Stretch
from nookvox.satellite.capture.echo.protocol import STEP_SAMPLES, Canceller
from nookvox.satellite.capture.echo.recent import RecentAudio
from nookvox.satellite.capture.echo.spectra import (
    BANDS,
    HOP_SAMPLES,
    LATENCY_SAMPLES,
    WINDOW_SAMPLES,
    Positions,
    Spectra,
    Synthesis,
    analyse,
    power,
)

STEP_FRAMES = STEP_SAMPLES // HOP_SAMPLES
# How long after its reference an echo may come: Bluetooth, and the buffers of a busy host. A monitor may also be late.
MAX_DELAY_SAMPLES, MAX_ADVANCE_SAMPLES = round(1.1 * SPEECH_RATE_HZ), round(0.25 * SPEECH_RATE_HZ)
EARLY_SAMPLES = 2 * HOP_SAMPLES  # of the model, before the direct sound
HISTORY_STEPS = 20  # from which a new model is made
MIN_HISTORY_STEPS = 3
PLACE_STEPS = 2  # from which a new place is found

MAX_GROWTH = 1.25  # of a step's energy; a prediction that adds more is not used
LEFT_BY_NEW_PLACE, LEFT_BY_NEW_MODEL = 0.4, 0.6  # at most, of the energy that is left without it
WEAK_SHARE = 0.1  # of the microphone's energy; a weaker prediction may be right though it does not match
EAGER_STEPS = 24  # of mismatch, after which searches become rare: the microphone may not hear the speaker at all
POOR_SHARE = 0.02  # of the echo's energy; a model that leaves more all along may be of a room that has changed
MIN_SUSPECT_STEPS = 8
MAX_LEARNING_STEPS = 20  # between two refinements; they take most of the time, and a young model gets more
SETTLED_STEPS = 8  # of those, from which a model that has done well all along learns

# The shares of an error that are corrected in one step.
PLACE_RATE, GAIN_RATE = 0.6, 0.3
FIRST_DRIFT_RATE, LAST_DRIFT_RATE, DRIFT_SETTLING_STEPS = 0.4, 0.04, 15
MAX_DRIFT = 1e-3  # ten times the error of a cheap crystal


class LinearCanceller(Canceller):
    """One canceller serves for good, and so knows the room when the next sound begins."""

    latency_samples = LATENCY_SAMPLES

    def __init__(self, reference: RecentAudio) -> None:
        self._reference = reference
        self._path: EchoPath | None = None
        self._matched_steps = 0
        self._drift = 0.0  # by which the speaker's clock is faster than the microphone's
        self.begin()

    def begin(self) -> None:
        self._heard, self._output = RecentAudio(), Synthesis()
        self._ends: Positions | None = None  # the place: where in the reference each of the latest frames ends
        self._mismatched_steps = 0
        self._unlearnt: list[bool] = []  # for each step since the model last learnt: whether it did poorly

    @property
    def needs_reference(self) -> bool:
        return self._ends is not None and self._ends[-1] + STEP_SAMPLES + 2 > self._reference.end

    def process(self, heard: Samples, waiting_samples: int, *, is_cut_off: bool) -> Samples:
        if self.needs_reference and not is_cut_off:
            self._ends = None
        self._heard.add(heard)
        if self._ends is not None:
            ends = self._ends[-1] + STEP_SAMPLES * (1 + self._drift) + self._frame_offsets(STEP_FRAMES)
            self._ends = np.concatenate([self._ends[STEP_FRAMES:], ends])
        spectra = self._heard_spectra(STEP_FRAMES)
        if is_cut_off:
            return self._output.samples(spectra - self._echo_after_cut(spectra))
        echo, now = self._echo(self._path, self._ends, STEP_FRAMES), self._reference.end - waiting_samples
        if match := compare(spectra, echo):
            self._follow(match)
            self._refine(now, _energy(spectra - echo) > POOR_SHARE * _energy(echo))
        elif self._search(now, _energy(echo) < WEAK_SHARE * _energy(spectra)):
            echo = self._echo(self._path, self._ends, STEP_FRAMES)
        left = spectra - echo
        return self._output.samples(left if _energy(left) < MAX_GROWTH * _energy(spectra) else spectra)

    def _follow(self, match: Match) -> None:
        assert self._path and self._ends is not None
        late_samples = max(-1, min(match.late_samples, 1)) * match.likeness
        drift_rate = max(FIRST_DRIFT_RATE / (1 + self._matched_steps / DRIFT_SETTLING_STEPS), LAST_DRIFT_RATE)
        self._ends[-(STEP_FRAMES + TAPS) :] -= PLACE_RATE * late_samples
        self._drift = max(-MAX_DRIFT, min(self._drift - drift_rate * late_samples / STEP_SAMPLES, MAX_DRIFT))
        self._path.scale(match.gain ** (GAIN_RATE * match.likeness))
        self._matched_steps += 1
        self._mismatched_steps = 0

    def _refine(self, now: int, is_poor: bool) -> None:
        assert self._path and self._ends is not None
        self._unlearnt.append(is_poor)
        if len(self._unlearnt) >= min(MAX_LEARNING_STEPS, self._path.age_frames // STEP_FRAMES // 5):
            steps, is_suspect = len(self._unlearnt), len(self._unlearnt) >= MIN_SUSPECT_STEPS and all(self._unlearnt)
            if not (is_suspect and self._try_new_path(now, HISTORY_STEPS)):
                is_settled = steps == MAX_LEARNING_STEPS and not any(self._unlearnt)
                self._path.learn(self._stretch(self._ends, (SETTLED_STEPS if is_settled else steps) * STEP_FRAMES))
            self._unlearnt = []

    def _search(self, now: int, is_weak: bool) -> bool:
        """Look for a better place or model, if that is due. `now` is where the reference was when the step ended."""
        self._mismatched_steps += 1
        steps = self._mismatched_steps
        is_eager = steps <= EAGER_STEPS and not (is_weak and self._path and self._ends is not None)
        if (is_eager or steps % 6 == 0) and self._try_new_place(now):
            return True
        is_due = steps % (2 if is_eager else 12 if steps <= EAGER_STEPS else 24) == 0
        return is_due and self._try_new_path(now, min(steps + 1, HISTORY_STEPS))

    def _try_new_place(self, now: int) -> bool:
        if self._path is None or (end := self._find(now, PLACE_STEPS, self._path.impulse_response())) is None:
            return False
        ends = self._place(end)
        # A talker leaves much energy at any place. Where the prediction matches, any gain is enough.
        matches = compare(self._heard_spectra(STEP_FRAMES), self._echo(self._path, ends, STEP_FRAMES)) is not None
        return self._take_if_better(self._path, ends, STEP_FRAMES, 1 if matches else LEFT_BY_NEW_PLACE)

    def _try_new_path(self, now: int, steps: int) -> bool:
        steps = min(steps, self._heard.end // STEP_SAMPLES)
        if steps < MIN_HISTORY_STEPS or (end := self._find(now, steps)) is None:
            return False
        ends, test_frames = self._place(end + EARLY_SAMPLES), max(STEP_FRAMES, steps * STEP_FRAMES // 6)
        path = EchoPath.fitted_to(self._stretch(ends, steps * STEP_FRAMES - test_frames, test_frames))
        return self._take_if_better(path, ends, test_frames, LEFT_BY_NEW_MODEL)

    def _take_if_better(self, path: EchoPath, ends: Positions, test_frames: int, left_share: float) -> bool:
        heard = self._heard_spectra(test_frames)
        left = _energy(heard - self._echo(self._path, self._ends, test_frames))
        if _energy(heard - self._echo(path, ends, test_frames)) < left_share * min(left, _energy(heard)):
            self._path, self._ends, self._unlearnt = path, ends, []
            return True
        if ends[-1] > self._reference.end and left >= _energy(heard):
            self._ends = ends  # the reference is late, so the test was unfair; the next step will wait for it
        return False

    def _find(self, now: int, steps: int, response: Samples | None = None) -> int | None:
        """Where in the reference the sound ends whose echo is the last of the microphone's audio."""
        heard = self._heard.samples(self._heard.end - steps * STEP_SAMPLES, self._heard.end)
        start = now - MAX_DELAY_SAMPLES - len(heard)
        found = find_in(self._reference.samples(start, now + MAX_ADVANCE_SAMPLES), heard, response)
        return None if found is None else start + found + len(heard)

    def _place(self, end: int) -> Positions:
        return end + self._frame_offsets(HISTORY_STEPS * STEP_FRAMES + TAPS)

    def _frame_offsets(self, frames: int) -> Positions:
        return np.asarray(np.arange(1 - frames, 1) * (HOP_SAMPLES * (1 + self._drift)), np.float64)

    def _echo(self, path: EchoPath | None, ends: Positions | None, frames: int) -> Spectra:
        if path is None or ends is None:
            return np.zeros((frames, BANDS), np.complex64)
        played, ends = self._played(ends, frames)
        return path.echo(analyse(path.distorted(played), ends))

    def _echo_after_cut(self, heard: Spectra) -> Spectra:
        """The echo of as much as was really played: each frame leaves out as many of the newest taps as suits it."""
        if self._path is None or self._ends is None:
            return np.zeros_like(heard)
        played, ends = self._played(self._ends, len(heard))
        by_tap = self._path.echo_by_tap(analyse(self._path.distorted(played), ends))
        echoes = np.pad(by_tap, ((1, 0), (0, 0), (0, 0))).cumsum(axis=0)
        return np.asarray(echoes[power(heard - echoes).sum(axis=2).argmin(axis=0), np.arange(len(heard))])

    def _stretch(self, ends: Positions, frames: int, skipped_frames: int = 0) -> Stretch:
        played, ends = self._played(ends[: len(ends) - skipped_frames], frames)
        heard = self._heard_spectra(frames + skipped_frames)[:frames]
        return Stretch(heard, analyse(played, ends), analyse(played * played * played, ends))

    def _played(self, ends: Positions, frames: int) -> tuple[Samples, Positions]:
        """The audio whose echo is in the latest frames, and where in it its own frames end."""
        ends = ends[-(frames + TAPS - 1) :]
        start = int(ends[0]) - WINDOW_SAMPLES - 1
        return self._reference.samples(start, int(ends[-1]) + 2), ends - start

    def _heard_spectra(self, frames: int) -> Spectra:
        audio = self._heard.samples(self._heard.end - LATENCY_SAMPLES - frames * HOP_SAMPLES, self._heard.end)
        return analyse(audio, WINDOW_SAMPLES + HOP_SAMPLES * np.arange(frames, dtype=float))


def _energy(spectra: Spectra) -> float:
    return float(np.vdot(spectra, spectra).real)
