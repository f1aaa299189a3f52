"""The mixer, which adds up the sounds that are playing, each at its channel's volume. It does no I/O.

Each sound is a track. Whoever plays one opens it, adds audio ahead of time, and closes it. The output takes a block at
a time, and the volume is applied only then, so a change is heard at once however much audio is waiting.
"""

from collections import deque
from dataclasses import dataclass, field
from enum import Enum
from typing import assert_never

import numpy as np
from numpy.typing import NDArray

Frames = NDArray[np.float32]  # a row for each moment, and a column for each loudspeaker

QUICK_FADE_S = 0.01  # any faster would click


class Channel(Enum):
    """A kind of sound with a volume of its own."""

    VOICE = "voice"  # replies, announcements and the satellite's own sounds
    MUSIC = "music"


@dataclass(frozen=True)
class Open:
    track: int
    channel: Channel


@dataclass(frozen=True)
class Add:
    track: int
    frames: Frames  # one column, or as many as the output has


@dataclass(frozen=True)
class End:
    """No more audio will be added."""

    track: int


@dataclass(frozen=True)
class Close:
    """Forget the track. If it has not finished, it is cut off."""

    track: int


@dataclass(frozen=True)
class SetLevel:
    channel: Channel
    gain: float
    fade_s: float = QUICK_FADE_S
    paused: bool = False


Change = Open | Add | End | Close | SetLevel


@dataclass(frozen=True)
class Mix:
    """One block of the output."""

    frames: Frames
    played: dict[int, int]  # by track: its frames so far


@dataclass
class _Track:
    opened: Open
    pieces: deque[Frames] = field(default_factory=deque)
    waiting: int = 0
    played: int = 0
    has_ended: bool = False
    is_cut_off: bool = False

    def take(self, block: Frames) -> None:
        """Fill the block with the next audio. A part of one would leave a click, so only the last may be short."""
        filled = 0
        while self.pieces and filled < len(block) and (self.has_ended or self.waiting >= len(block)):
            whole, room = self.pieces.popleft(), len(block) - filled
            piece, rest = whole[:room], whole[room:]
            block[filled : filled + len(piece)] = piece
            filled += len(piece)
            if len(rest):
                self.pieces.appendleft(rest)
        self.waiting -= filled
        self.played += filled


@dataclass
class _Fader:
    gain: float = 1.0
    target: float = 1.0
    step: float = 0.0  # for each frame
    paused: bool = False

    def gains(self, count: int) -> Frames | float:
        if self.gain == self.target:
            return self.gain
        moved = np.minimum(self.step * np.arange(1, count + 1), abs(self.target - self.gain))
        gains = self.gain + np.sign(self.target - self.gain) * moved
        self.gain = self.target if moved[-1] < self.step * count else float(gains[-1])
        return np.asarray(gains[:, None], np.float32)


class Mixer:
    """The open tracks, and the level of each channel."""

    def __init__(self, rate_hz: int, loudspeakers: int) -> None:
        self._rate_hz = rate_hz
        self._loudspeakers = loudspeakers
        self._tracks: dict[int, _Track] = {}
        self._faders = {channel: _Fader() for channel in Channel}

    def apply(self, change: Change) -> None:
        match change:
            case Open(track):
                self._tracks[track] = _Track(change)
            case Add(track, frames):
                self._tracks[track].pieces.append(frames)
                self._tracks[track].waiting += len(frames)
            case End(track):
                self._tracks[track].has_ended = True
            case Close(track) if track in self._sounding():
                self._tracks[track].is_cut_off = True
            case Close(track):
                self._tracks.pop(track, None)
            case SetLevel(channel, gain, fade_s, paused):
                fader = self._faders[channel]
                fader.target, fader.paused = 0 if paused else gain, paused
                fader.step = abs(fader.target - fader.gain) / (fade_s * self._rate_hz)
            case _:
                assert_never(change)
        self._settle()

    @property
    def sounding(self) -> set[Channel]:
        """The channels that have a track which is neither finished nor paused. It may be waiting for audio."""
        return {track.opened.channel for track in self._sounding().values()}

    @property
    def waiting_frames(self) -> int:
        """The most that a sounding track has ready."""
        return max((track.waiting for track in self._sounding().values()), default=0)

    def lacks(self, count: int) -> bool:
        """Whether a sounding track would be silent in the next `count` frames, as its audio has not arrived yet."""
        return any(
            each.waiting < count and not (each.has_ended or each.is_cut_off) for each in self._sounding().values()
        )

    def mix(self, count: int) -> Mix:
        """The next `count` frames."""
        output = np.zeros((count, self._loudspeakers), np.float32)
        tracks = self._sounding()
        gains = {channel: self._faders[channel].gains(count) for channel in self.sounding}
        for track in tracks.values():
            block = np.zeros(output.shape, np.float32)
            track.take(block)
            fade = np.linspace(1, 0, count, dtype=np.float32)[:, None] if track.is_cut_off else 1
            block *= gains[track.opened.channel] * fade
            output += block
        self._tracks = {key: track for key, track in self._tracks.items() if not track.is_cut_off}
        self._settle()
        played = {key: track.played for key, track in tracks.items()}
        return Mix(np.minimum(np.maximum(output, -1), 1), played)

    def drop_fades(self) -> None:
        """Finish every fade at once, for an output that has been cut off."""
        self._tracks = {key: track for key, track in self._tracks.items() if not track.is_cut_off}
        for fader in self._faders.values():
            fader.gain = fader.target

    def _sounding(self) -> dict[int, _Track]:
        def sounds(track: _Track) -> bool:
            fader = self._faders[track.opened.channel]
            return bool(track.waiting or not track.has_ended) and not (fader.paused and fader.gain == 0)

        return {key: track for key, track in self._tracks.items() if sounds(track)}

    def _settle(self) -> None:
        """A silent channel needs no fade, and its next sound must not begin with one."""
        for channel, fader in self._faders.items():
            if fader.gain != fader.target and channel not in self.sounding:
                fader.gain = fader.target
