"""Reads playlists: HLS, which FFmpeg plays, and the plain lists of addresses in .m3u and .pls files."""

import io
import re
from urllib.parse import urljoin

OPENING_BYTES = 16  # enough to recognise one
MAX_BYTES = 2 * 1024 * 1024
OPENING = re.compile(r"#EXTM3U|\[playlist\]|https?://", re.IGNORECASE)
CONTENT_TYPES = ("audio/mpegurl", "audio/x-mpegurl", "audio/x-scpls")
PLS_ENTRY = re.compile(r"File\d+\s*=\s*(.+)", re.IGNORECASE)
URI_ATTRIBUTE = re.compile(r'(?<=URI=")[^"]*')
VARIANT = "#EXT-X-STREAM-INF"


def is_playlist(opening: bytes, content_type: str) -> bool:
    return content_type in CONTENT_TYPES or any(OPENING.match(line) for line in _lines(opening)[:1])


def is_hls(playlist: bytes) -> bool:
    return b"#EXT-X-" in playlist


def entries(playlist: bytes, url: str) -> list[str]:
    """The addresses in a plain playlist that came from `url`."""
    lines = _lines(playlist)
    if lines and lines[0].casefold() == "[playlist]":
        return [_absolute(url, found[1]) for line in lines if (found := PLS_ENTRY.match(line))]
    return [_absolute(url, line) for line in lines if not line.startswith("#")]


def for_ffmpeg(playlist: bytes, url: str) -> io.BytesIO:
    """An HLS playlist with whole addresses and one variant.

    FFmpeg is not told of our redirects, and would fetch every variant of the same sound.
    """
    kept, variants, is_spare = [], 0, False
    for line in _lines(playlist):
        if line.startswith(VARIANT):
            variants += 1
            is_spare = variants > 1
        if not line.startswith("#"):
            kept += [] if is_spare else [_absolute(url, line)]
            is_spare = False
        elif not is_spare:
            kept.append(URI_ATTRIBUTE.sub(lambda found: _absolute(url, found[0]), line))
    file = io.BytesIO("".join(f"{line}\n" for line in kept).encode())
    file.name = url  # a live one is read again from here
    return file


def _lines(content: bytes) -> list[str]:
    return [line.strip() for line in content.decode("utf-8-sig", "replace").splitlines() if line.strip()]


def _absolute(url: str, entry: str) -> str:
    try:
        return urljoin(url, entry)
    except ValueError:
        return entry  # it is refused when its turn comes
