"""Reads recordings in any format that FFmpeg knows, and writes WAV files."""

import io
import wave
from collections.abc import Generator, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, PcmFormat, Samples, downmix
from nookvox.core.errors import SoundError, missing_module

if TYPE_CHECKING:
    from av import AudioFrame
    from av.container import InputContainer

FORMAT_HINT = "Give a whole WAV, FLAC, MP3 or Ogg recording."
# How the files begin that people most often pick by mistake.
OTHER_FILES = {
    "a picture": (b"\xff\xd8\xff", b"\x89PNG", b"GIF8"),
    "a PDF document": (b"%PDF",),
    "a ZIP archive or an office document": (b"PK\x03\x04",),
}
LOWEST_RATE_HZ = 4000  # at a rate of a few Hz, one frame would be resampled to gigabytes


def read_audio(path: Path, rate_hz: int = SPEECH_RATE_HZ) -> Generator[Samples, None, None]:
    """Decode a file piece by piece: WAV, FLAC, MP3, Ogg, and whatever else FFmpeg knows."""
    try:
        with path.open("rb") as file:
            yield from decode_audio(file, str(path), rate_hz)
    except OSError as error:
        raise SoundError(f"{path}: {error.strerror}. {FORMAT_HINT}") from None


def decode_audio(
    file: BinaryIO, name: str, rate_hz: int = SPEECH_RATE_HZ, **options: str
) -> Generator[Samples, None, None]:
    """Decode an open file to mono samples, piece by piece. `name` is for messages, and `options` go to FFmpeg."""
    try:
        import av
    except ImportError as error:
        raise SoundError(f"{name}: {missing_module(error, 'asr')}") from None
    problem = "it is not a recording in a format that nookvox reads, or it is damaged"
    try:
        _refuse_other_files(file, name)
        with open_container(file, options) as container:
            problem = "the recording is damaged or cut short"
            for frame in resampled_frames(container, name, "fltp", None, rate_hz):
                yield downmix(np.asarray(frame.to_ndarray(), np.float32))
    except av.error.DecoderNotFoundError:
        raise SoundError(f"{name}: its sound is in an encoding that nookvox does not read. {FORMAT_HINT}") from None
    except (av.FFmpegError, ValueError):  # FFmpeg's own words, such as "Invalid argument", would tell nobody anything
        raise SoundError(f"{name}: {problem}. {FORMAT_HINT}") from None
    except OSError as error:
        raise SoundError(f"{name}: {error.strerror or error}. {FORMAT_HINT}") from None


def _refuse_other_files(file: BinaryIO, name: str) -> None:
    """Raise SoundError for a file that is empty, or plainly something else. A pipe is left to FFmpeg."""
    if not file.seekable():
        return
    start = file.read(4)
    file.seek(-len(start), io.SEEK_CUR)
    if not start:
        raise SoundError(f"{name}: it is empty. {FORMAT_HINT}")
    for kind, starts in OTHER_FILES.items():
        if start.startswith(starts):
            raise SoundError(f"{name}: it is {kind}, not a recording. Give a WAV, FLAC, MP3 or Ogg recording.")


def open_container(file: BinaryIO | io.IOBase, options: dict[str, str], **arguments: Any) -> "InputContainer":
    """Hand an open file to FFmpeg. `arguments` go to `av.open`."""
    import av

    # Before release 19, which dropped the argument, a title that is not UTF-8 stops PyAV.
    arguments |= {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
    # Given a name, FFmpeg would take "a:b.wav" for a URL; and a playlist must not make it open anything else.
    container: InputContainer = av.open(file, "r", options={"protocol_whitelist": "none", **options}, **arguments)
    return container


def resampled_frames(
    container: "InputContainer", name: str, sample_format: str, layout: str | None, rate_hz: int, may_skip: int = 0
) -> Iterator["AudioFrame"]:
    """Decode the first audio stream to one format, in FFmpeg's terms. With no `layout`, its channels are kept.

    Up to `may_skip` damaged packets in a row are passed over.
    """
    import av

    if not container.streams.audio:
        raise SoundError(f"{name}: it holds no sound. Give a WAV, FLAC, MP3 or Ogg recording.")
    # Files that were joined can change their format midway.
    runs = groupby(
        _frames(container, may_skip), lambda frame: (frame.sample_rate, frame.layout.name, frame.format.name)
    )
    for (source_rate_hz, *_), frames in runs:
        if source_rate_hz < LOWEST_RATE_HZ:
            raise SoundError(f"{name}: a rate of {source_rate_hz} Hz is too low for speech. Record at 16000 Hz.")
        resampler = av.AudioResampler(sample_format, layout, rate_hz)
        for frame in chain(frames, [None]):
            yield from resampler.resample(frame)


def _frames(container: "InputContainer", may_skip: int) -> Iterator["AudioFrame"]:
    """Decode the first audio stream. Like any player, skip the tags and padding between an MP3 file's frames."""
    import av

    stream, has_begun, damaged = container.streams.audio[0], False, 0
    for packet in container.demux(stream):
        try:
            yield from stream.decode(packet)
            has_begun, damaged = True, 0
        except av.FFmpegError as error:
            is_mp3 = has_begun and stream.codec_context.name.startswith("mp3")
            if (damaged := damaged + 1) > may_skip and not (is_mp3 and isinstance(error, av.InvalidDataError)):
                raise


def wav_bytes(pcm: bytes, audio_format: PcmFormat) -> bytes:
    content = io.BytesIO()
    with wave.open(content, "wb") as wav:
        wav.setparams((audio_format.channels, audio_format.width, audio_format.rate, 0, "NONE", ""))
        wav.writeframes(pcm)
    return content.getvalue()


def write_wav(path: Path, pcm: bytes, audio_format: PcmFormat) -> None:
    try:
        path.write_bytes(wav_bytes(pcm, audio_format))
    except OSError as error:
        raise SoundError(f"{path}: {error.strerror}. Choose another --output.") from None
