"""Recordings on disk."""

import io
import wave
from collections.abc import Generator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from nookvox.core.audio import SPEECH_RATE_HZ, PcmFormat, Samples
from nookvox.core.errors import SoundError, missing_module

WHOLE_RECORDING = "Give a whole WAV, FLAC, MP3 or Ogg recording."


def read_audio(path: Path, rate_hz: int = SPEECH_RATE_HZ) -> Generator[Samples, None, None]:
    """Decode a file piece by piece: WAV, FLAC, MP3, Ogg, and whatever else FFmpeg knows."""
    try:
        with path.open("rb") as file:
            yield from decode_audio(file, str(path), rate_hz)
    except OSError as error:
        raise SoundError(f"{path}: {error.strerror}. {WHOLE_RECORDING}") from None


def decode_audio(
    file: BinaryIO, name: str, rate_hz: int = SPEECH_RATE_HZ, **options: str
) -> Generator[Samples, None, None]:
    """`options` are FFmpeg's."""
    try:
        import av
    except ImportError as error:
        raise SoundError(f"{name}: {missing_module(error, 'asr')}") from None
    # Before release 19, which dropped the argument, a title that is not UTF-8 stops PyAV.
    any_tags: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
    try:
        # Given a name, FFmpeg would take "a:b.wav" for a URL; and a playlist must not make it open anything else.
        with av.open(file, "r", options={"protocol_whitelist": "none", **options}, **any_tags) as container:
            if not container.streams.audio:
                raise SoundError(f"{name}: it holds no sound. Give a WAV, FLAC, MP3 or Ogg recording.")
            resampler = av.AudioResampler("fltp", rate=rate_hz)
            for frame in container.decode(audio=0):
                yield from (part.to_ndarray().mean(axis=0, dtype=np.float32) for part in resampler.resample(frame))
            yield from (part.to_ndarray().mean(axis=0, dtype=np.float32) for part in resampler.resample(None))
    except (av.FFmpegError, OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise SoundError(f"{name}: {cause}. {WHOLE_RECORDING}") from None


def write_wav(path: Path, pcm: bytes, audio_format: PcmFormat) -> None:
    content = io.BytesIO()
    with wave.open(content, "wb") as wav:
        wav.setparams((audio_format.channels, audio_format.width, audio_format.rate, 0, "NONE", ""))
        wav.writeframes(pcm)
    try:
        path.write_bytes(content.getvalue())
    except OSError as error:
        raise SoundError(f"{path}: {error.strerror}. Choose another --output.") from None
