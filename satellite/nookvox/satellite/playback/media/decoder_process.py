"""The helper program that fetches and decodes one URL. It reads that on standard input, and writes PCM as `FORMAT`.

It is a process of its own, so that no stream can crash or stall the satellite, and so that PyAV's memory is given back.
It reads only as fast as its output is taken. All HTTP is ours, for a playlist's parts too, and FFmpeg opens nothing.

A stream that breaks is tried again: a file from where it broke, and anything of no known length from its start. Once
the tries are used up, the program prints the cause and exits with status 1.
"""

import contextlib
import io
import resource
import sys
import time
from collections.abc import Iterator
from typing import Any

from nookvox.core.audio.files import open_container, resampled_frames
from nookvox.core.audio.pcm import PcmFormat
from nookvox.core.backoff import Backoff
from nookvox.core.errors import NookvoxError, PeerError
from nookvox.satellite.playback.media import playlists
from nookvox.satellite.playback.media.http import BrokenStreamError, host_of, open_url, read_some

FORMAT = PcmFormat(48_000, 2, 2)

SILENT_S = 10
FIRST_RETRY_S, LONGEST_RETRY_S, RETRIES = 0.5, 8, 5
RECOVERED_S = 5  # of audio, after which a stream that broke has all its tries again
OPENING_BYTES = 4096
MAX_DAMAGED_PACKETS = 20  # in a row; a radio stream is joined in the middle of one
MAX_MEMORY_BYTES = 512 * 1024 * 1024
OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,ape,asf,caf,eac3,flac,flv,hls,matroska,mov,mp3,mpegts,ogg,wav,wv",
    "http_persistent": "0",
    "http_multiple": "0",
    # By default FFmpeg reads five seconds ahead to learn the format, and a live stream takes as long to send those.
    "analyzeduration": "200000",
    "probesize": "32768",
}


class _Retries:
    """The tries that are left."""

    def __init__(self) -> None:
        self.decoded_s = 0.0  # since the last failure
        self._backoff = Backoff(FIRST_RETRY_S, LONGEST_RETRY_S)
        self._failures = 0

    def wait_or_give_up(self, error: BrokenStreamError) -> None:
        if self.decoded_s >= RECOVERED_S:
            self._failures = 0
            self._backoff.reset()
        self.decoded_s = 0
        self._failures += 1
        if self._failures > RETRIES:
            raise PeerError(f"{error}, and {RETRIES} more tries failed")
        time.sleep(self._backoff.next_s())


class _Body(io.RawIOBase):
    """The body of a URL as a file. FFmpeg would swallow an exception, so a failure ends it and is kept in `failure`."""

    def __init__(self, url: str, retries: _Retries) -> None:
        self._retries = retries
        self._response = open_url(url, SILENT_S)
        self._position = self._response_position = 0
        self.name = self._response.url
        self.length = self._response.length
        self.opening = b""  # kept, so that it can be read again
        self.failure: NookvoxError | None = None
        self._takes_ranges = self._response.headers.get("Accept-Ranges") == "bytes"
        self.is_radio = any(name.lower().startswith(("icy-", "ice-")) for name in self._response.headers)
        # Music Assistant's streams pass for radio, and do end.
        self.is_radio &= not self._response.headers.get("Server", "").startswith("Music Assistant")
        self.has_marked_end = self.length is not None or bool(self._response.chunked and not self.is_radio)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._takes_ranges and self.length is not None

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.length or 0)[whence]
        if max(self._position, len(self.opening)) != self._response_position:
            self._response.close()
        return self._position

    def read(self, size: int = -1) -> bytes:
        try:
            while not self.failure and (self.length is None or self._position < self.length):
                try:
                    return self._read(size)
                except BrokenStreamError as error:
                    if self.length is None:
                        raise
                    self._response.close()
                    self._retries.wait_or_give_up(error)
        except NookvoxError as error:
            self.failure = error
        return b""

    def playlist(self) -> bytes | None:
        """The whole body if it is a playlist. If not, nothing is used up."""
        while len(self.opening) < playlists.OPENING_BYTES and self.read(playlists.OPENING_BYTES):
            pass
        self.seek(0)
        if not playlists.is_playlist(self.opening, self._response.headers.get_content_type()):
            return None
        content = b""
        while data := self.read(OPENING_BYTES):
            if len(content := content + data) > playlists.MAX_BYTES:
                raise PeerError(f"the playlist from {host_of(self.name)} is over {playlists.MAX_BYTES // 2**20} MB")
        if self.failure:
            raise self.failure
        return content

    def close(self) -> None:
        if hasattr(self, "_response"):
            self._response.close()
        super().close()

    def _read(self, size: int) -> bytes:
        if data := self.opening[self._position :][:size]:
            self._position += len(data)
            return data
        if self._response.isclosed() and self.length is not None:
            self._response = open_url(self.name, SILENT_S, self._position)
            self._response_position = self._position if self._response.status == 206 else 0
        while (unwanted := self._position - self._response_position) > 0:
            if not (skipped := read_some(self._response, min(unwanted, size))):
                raise PeerError(f"the file on {host_of(self.name)} has changed")
            self._response_position += len(skipped)
        data = read_some(self._response, size)
        if self._position == len(self.opening):
            self.opening += data[: OPENING_BYTES - len(self.opening)]
        self._position = self._response_position = self._position + len(data)
        return data


def _decode(body: _Body, hls_playlist: bytes | None, retries: _Retries) -> Iterator[bytes]:
    import av

    latest: list[_Body] = [body]
    failures: list[NookvoxError] = []

    def open_part(url: str, *_: Any) -> io.RawIOBase | io.BytesIO:
        """Open a playlist's next part."""
        try:
            latest[:] = [part := _Body(url, retries)]
            playlist = part.playlist()
        except NookvoxError as error:
            failures[:] = [error]
            return io.BytesIO()
        failures.clear()
        return playlists.for_ffmpeg(playlist, part.name) if playlist else part

    file, kind = (playlists.for_ffmpeg(hls_playlist, body.name), "hls") if hls_playlist else (body, None)
    cause = None
    try:
        with open_container(file, OPTIONS, format=kind, io_open=open_part) as container:
            host = host_of(body.name)
            for frame in resampled_frames(container, host, "s16", "stereo", FORMAT.rate, MAX_DAMAGED_PACKETS):
                retries.decoded_s += frame.samples / FORMAT.rate
                yield bytes(frame.planes[0])[: frame.samples * FORMAT.frame_bytes]
    except (av.FFmpegError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error)
    if failure := body.failure or latest[0].failure or next(iter(failures), None):
        raise failure
    if cause:
        error_type = BrokenStreamError if retries.decoded_s and body.length is None else PeerError
        raise error_type(f"what {host_of(body.name)} sends is not sound that can be played ({cause})")


def stream(url: str, *, is_listed: bool = False) -> Iterator[bytes]:
    """The URL's sound, to its end. `is_listed` says that it comes from a playlist."""
    retries, opening = _Retries(), None
    while True:
        try:
            with _Body(url, retries) as body:
                if (playlist := body.playlist()) and not playlists.is_hls(playlist):
                    break
                for pcm in _decode(body, playlist, retries):
                    if opening and body.opening.startswith(opening) and not body.is_radio:
                        return  # it has begun again, so it was a file
                    opening = None
                    yield pcm
            if body.has_marked_end:
                return
            # A server that just hangs up may have sent a whole file, or may be a radio station in trouble.
            opening = body.opening
            raise BrokenStreamError(f"{host_of(url)} closed the stream")
        except BrokenStreamError as error:
            retries.wait_or_give_up(error)
    if is_listed:
        raise PeerError(f"a playlist leads to another on {host_of(url)}. Give that one's address")
    yield from _stream_each(playlists.entries(playlist, body.name))


def _stream_each(urls: list[str]) -> Iterator[bytes]:
    """Play a list of songs, or of a station's servers. It fails only if its last entry does."""
    if not urls:
        raise PeerError("the playlist is empty")
    for url in urls[:-1]:
        with contextlib.suppress(NookvoxError):
            yield from stream(url, is_listed=True)
    yield from stream(urls[-1], is_listed=True)


def main() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        for pcm in stream(sys.stdin.read()):
            sys.stdout.buffer.write(pcm)
            sys.stdout.buffer.flush()
    except NookvoxError as error:
        sys.exit(str(error).rstrip("."))


if __name__ == "__main__":
    main()
