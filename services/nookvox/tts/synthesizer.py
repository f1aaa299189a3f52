"""Renders speech slice by slice through the engine, and caches short pieces that may be said again."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cachetools import LRUCache

from nookvox.core.audio.pcm import PcmFormat
from nookvox.core.workers.supervisor import Supervisor
from nookvox.tts.contract import Latent, Speaker, TtsEngine
from nookvox.tts.pacing import SlicePacer
from nookvox.tts.reading.pauses import Pause

CACHE_BYTES = 16 * 1024 * 1024  # six minutes of speech
MAX_CACHED_PIECE_BYTES = CACHE_BYTES // 32  # long texts seldom repeat, and would push out the short ones that do
REMEMBERED_SPEAKERS = 64
LOW_BUFFER_S = 4  # a client with less sound than this left to play goes first
GRACE_S = 0.005


class PlaybackBuffer:
    """An estimate of how much sound a client has left to play, if it began at the first chunk."""

    def __init__(self) -> None:
        self._runs_out_at = 0.0
        self.ends_in_speech = False

    def buffered_s(self) -> float:
        return max(0.0, self._runs_out_at - time.monotonic())

    def received(self, seconds: float, *, is_speech: bool = True) -> None:
        self._runs_out_at = time.monotonic() + self.buffered_s() + seconds
        self.ends_in_speech = is_speech


class Synthesizer:
    """Shares one engine among all replies, so that no client's playback runs dry."""

    def __init__(self, engine: Supervisor[TtsEngine], sentence_silence_s: float) -> None:
        self._engine = engine
        self._sentence_silence_s = sentence_silence_s
        self._low_buffer_calls = 0
        self._low_buffer_until = 0.0
        self._pacers: LRUCache[tuple[str, Speaker], SlicePacer] = LRUCache(REMEMBERED_SPEAKERS)
        self._cache: LRUCache[tuple[Speaker, str], bytes] = LRUCache(CACHE_BYTES, getsizeof=len)

    async def audio_format(self, speaker: Speaker) -> PcmFormat:
        return PcmFormat((await self._pacer(speaker)).info.rate_hz)

    @asynccontextmanager
    async def _priority(self, playback: PlaybackBuffer) -> AsyncIterator[None]:
        """Order the engine's calls: a client with plenty of sound buffered waits for those whose buffer is low."""
        while playback.buffered_s() > LOW_BUFFER_S and (
            self._low_buffer_calls or time.monotonic() < self._low_buffer_until
        ):
            await asyncio.sleep(GRACE_S)
        low_buffer = playback.buffered_s() <= LOW_BUFFER_S
        self._low_buffer_calls += low_buffer
        try:
            yield
        finally:
            self._low_buffer_calls -= low_buffer
            if low_buffer and playback.buffered_s() < LOW_BUFFER_S / 2:
                self._low_buffer_until = time.monotonic() + GRACE_S  # its next call is about to come

    async def speak(self, speaker: Speaker, piece: str | Pause, playback: PlaybackBuffer) -> AsyncIterator[bytes]:
        """Yield a pause's silence, or the sound of one piece of text after the gap that follows the piece before."""
        audio_format = await self.audio_format(speaker)
        if isinstance(piece, Pause):
            playback.received(piece.length_ms / 1000, is_speech=False)
            yield bytes(audio_format.frame_bytes * round(piece.length_ms * audio_format.rate / 1000))
            return
        pause = bytes(audio_format.frame_bytes * round(self._sentence_silence_s * audio_format.rate))

        def counted(pcm: bytes) -> bytes:
            playback.received(len(pcm) / audio_format.bytes_per_second)
            return pcm

        if playback.ends_in_speech:
            yield counted(pause)
        if (whole := self._cache.get((speaker, piece))) is not None:
            yield counted(whole)
            return
        parts: list[bytes] = []
        async with self._priority(playback):
            sentences = await self._engine.call(TtsEngine.phonemize, speaker, piece)
        for ids in sentences:
            if parts:
                parts.append(counted(pause))
                yield pause
            async with self._priority(playback):
                latent = await self._engine.call(TtsEngine.encode, speaker, ids)
            async for pcm in self._render(speaker, latent, playback):
                parts.append(counted(pcm))
                yield pcm
        if 0 < sum(map(len, parts)) <= MAX_CACHED_PIECE_BYTES:
            self._cache[speaker, piece] = b"".join(parts)

    async def _render(self, speaker: Speaker, latent: Latent, playback: PlaybackBuffer) -> AsyncIterator[bytes]:
        pacer = await self._pacer(speaker)
        start = 0
        while start < latent.frames:
            stop = start + pacer.next_frames(latent.frames - start, playback.buffered_s())
            first = max(0, start - pacer.info.context_frames)
            window = latent.cut(first, stop + pacer.info.context_frames)
            async with self._priority(playback):
                pcm, took_s = await self._engine.call(TtsEngine.render, speaker, window, start - first, stop - first)
            pacer.record(stop - start, took_s)
            yield pcm
            start = stop

    async def _pacer(self, speaker: Speaker) -> SlicePacer:
        key = self._engine.label, speaker  # another device has another speed
        if key not in self._pacers:
            self._pacers[key] = SlicePacer(await self._engine.call(TtsEngine.voice_info, speaker))
        return self._pacers[key]
