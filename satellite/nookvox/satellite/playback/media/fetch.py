"""Fetches sound by URL without blocking the satellite."""

import asyncio
import contextlib
import struct
import sys
import threading
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from http.client import HTTPResponse

from nookvox.core.audio.pcm import PcmFormat
from nookvox.core.children import end_with_us
from nookvox.core.errors import PeerError, RequestError
from nookvox.core.tasks import in_thread
from nookvox.satellite.playback.media import decoder_process
from nookvox.satellite.playback.media.http import check_url, host_of, open_url, read_some

Audio = AsyncGenerator[tuple[PcmFormat, bytes], None]

SPEECH_SILENT_S = 60  # a voice is downloaded at its first use
OPENING_BYTES = 256  # more than a usual WAV header
MAX_WAV_HEADER_BYTES = 4096
STREAMED_FROM_BYTES = 0x7FFF_0000  # programs differ in which huge length they write for "unknown"
PCM_TAG = 1


async def fetch(url: str, silent_s: float) -> AsyncGenerator[bytes, None]:
    """The body of a URL, as it arrives."""
    response, data = await in_thread(partial(_open_and_read, url, silent_s))
    try:
        while data:
            yield data
            data = await in_thread(partial(read_some, response))
    finally:
        threading.Thread(target=response.close, daemon=True).start()  # it waits for a read that is under way


def _open_and_read(url: str, silent_s: float) -> tuple[HTTPResponse, bytes]:
    """Read on to the first sound in one go. While a voice keeps the cores busy, each change of thread has to wait."""
    response, opening = open_url(url, silent_s), b""
    while len(opening) < OPENING_BYTES and (data := read_some(response)):
        opening += data
    return response, opening


async def decoded(url: str) -> Audio:
    """Any sound that FFmpeg knows, from a helper process. A failure raises PeerError."""
    check_url(url)
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", decoder_process.__name__), stdin=pipe, stdout=pipe, stderr=pipe
    )
    end_with_us(process.pid)
    assert process.stdin and process.stdout and process.stderr
    try:
        process.stdin.write(url.encode(errors="replace"))  # other accounts can read a command line
        process.stdin.close()
        while pcm := await process.stdout.read(decoder_process.FORMAT.bytes_per_second):
            yield decoder_process.FORMAT, pcm
        lines = (await process.stderr.read()).decode(errors="replace").splitlines()
        if await process.wait():
            raise PeerError(lines[-1][:200] if lines else f"the decoder crashed on what {host_of(url)} sends")
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.communicate()


async def speech(url: str) -> Audio:
    """Like `decoded`, but plain WAV is read here, which saves the start of a process."""
    async with aclosing(fetch(url, SPEECH_SILENT_S)) as body:
        header = b""
        async for data in body:
            header += data
            if (found := wav_audio(header)) or len(header) > MAX_WAV_HEADER_BYTES:
                break
        else:
            found = None
        if found:
            audio_format, start, left = found
            data = header[start:]
            while True:
                if data:
                    yield audio_format, data[:left]
                left -= len(data)
                if left <= 0 or not (data := await anext(body, b"")):
                    return
    if not header:
        raise PeerError(f"{host_of(url)} sent no sound")
    async with aclosing(decoded(url)) as audio:
        async for chunk in audio:
            yield chunk


def wav_audio(header: bytes) -> tuple[PcmFormat, int, int] | None:
    """The format, the start and the length of a WAV file's audio. None if it is not plain PCM, or is not reached yet.

    Python's `wave` will not do: a file that is streamed gives its length as 0 or as the highest number.
    """
    if header[:4] + header[8:12] != b"RIFFWAVE":
        return None
    audio_format, at = None, 12
    with contextlib.suppress(struct.error, RequestError):
        while True:
            name, size = struct.unpack_from("<4sI", header, at)
            at += 8
            if name == b"data":
                length = size if 0 < size < STREAMED_FROM_BYTES else sys.maxsize
                return (audio_format, at, length) if audio_format else None
            if name == b"fmt ":
                tag, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", header, at)
                audio_format = PcmFormat(rate, bits // 8, channels) if tag == PCM_TAG else None
            at += size + size % 2
    return None
