"""Sound by URL: formats, and servers that fail."""

import base64
from contextlib import aclosing, closing, suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nookvox.core.audio.pcm import PcmFormat
from nookvox.core.errors import NookvoxError, PeerError
from nookvox.satellite.playback.media import decoder_process, playlists
from nookvox.satellite.playback.media.fetch import decoded, speech, wav_audio
from support.radio import RATE, Radio, encoded, levels, tone

FORMATS = {
    "wav": ("wav", "pcm_s16le"),
    "flac": ("flac", "flac"),
    "mp3": ("mp3", "libmp3lame"),
    "opus": ("ogg", "libopus"),
    "aac": ("adts", "aac"),
    "m4a": ("mp4", "aac"),  # its index is at its end
}


@pytest.fixture
def radio(monkeypatch):
    monkeypatch.setattr(decoder_process, "FIRST_RETRY_S", 0.001)
    with closing(Radio()) as radio:
        yield radio


def stream(url):
    return np.frombuffer(b"".join(decoder_process.stream(url)), "<i2").reshape(-1, 2)


async def collect(audio):
    async with aclosing(audio):
        chunks = [chunk async for chunk in audio]
    return {audio_format for audio_format, _ in chunks}, b"".join(pcm for _, pcm in chunks)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_played_whole_and_in_stereo(radio, name):
    frames = stream(radio.add("/a%20song", encoded(tone(8), *FORMATS[name], right=0 * tone(8))).replace("%20", " "))
    assert abs(len(frames) / RATE - 8) < 0.1
    left, right = (np.median(levels(side, RATE)) for side in frames.T)
    assert (round(left, 1), round(right, 1)) == (1, 0)


def test_a_playlist_of_parts_is_played_and_a_missing_part_is_reported(radio, tmp_path):
    encoded(tone(6), "hls", "aac", path=tmp_path / "list.m3u8", hls_time="2", hls_list_size="0")
    for file in tmp_path.iterdir():
        radio.add(f"/station/{file.name}", file.read_bytes())
    radio.redirects["/listen.m3u8"] = "/station/list.m3u8"
    assert abs(len(stream(f"{radio.url}/listen.m3u8")) / RATE - 6) < 0.1

    radio.files = {path: content for path, content in radio.files.items() if path.endswith("m3u8")}
    with pytest.raises(PeerError, match="status 404"):
        stream(f"{radio.url}/listen.m3u8")


def test_one_variant_of_a_playlist_is_fetched_wherever_it_is_redirected_and_whatever_it_is_called(radio, tmp_path):
    encoded(tone(6), "hls", "aac", path=tmp_path / "list.m3u8", hls_time="2", hls_list_size="0")
    for file in tmp_path.iterdir():
        radio.add(f"/elsewhere/{file.name}", file.read_bytes())
    radio.redirects |= {"/first": "/elsewhere/list.m3u8", "/second": "/elsewhere/list.m3u8"}
    master = "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=2\nfirst\n#EXT-X-STREAM-INF:BANDWIDTH=1\nsecond\n"
    assert abs(len(stream(radio.add("/listen", master.encode()))) / RATE - 6) < 0.1
    assert radio.requests["/second"] == 0


@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXTINF:1,Café\ngone\nsong\n{url}/song\n",
        "\ufeff{url}/gone\r\n\r\n{url}/song \r\n{url}/song",
        "[playlist]\r\nNumberOfEntries=3\r\nFile1=gone\r\nTitle1=x\r\nFile2={url}/song\r\nfile3 = song\r\n",
    ],
    ids=["m3u", "bare", "pls"],
)
def test_a_plain_playlist_is_played_in_order_past_a_missing_entry(radio, text):
    radio.add("/song", encoded(tone(1)))
    assert len(stream(radio.add("/list", text.format(url=radio.url).encode()))) == 2 * RATE


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"#EXTM3U\n", "is empty"), (b"#EXTM3U\nlist", "leads to another"), (b"#EXTM3U\n" * 300_000, "over 2 MB")],
    ids=["empty", "itself", "huge"],
)
def test_a_playlist_that_leads_to_no_sound_says_so(radio, content, cause):
    with pytest.raises(PeerError, match=cause):
        stream(radio.add("/list", content))


@given(st.lists(st.sampled_from([b"#EXTM3U", b"[playlist]", b"File1=", b'#URI="', b"//[", b"\n"]) | st.binary()))
def test_any_playlist_can_be_read(parts):
    content = b"".join(parts)
    assert all(playlists.entries(content, "http://radio/list"))
    assert playlists.for_ffmpeg(content, "http://radio/list").read().count(b"#EXT-X-STREAM-INF") <= 1


def test_a_station_that_is_joined_in_the_middle_of_a_frame_plays(radio):
    noise = np.random.default_rng(0).normal(0, 0.1, 3 * RATE).astype(np.float32)
    content = encoded(noise, "adts", "aac")
    for start in range(1000, 1400, 10):
        assert len(stream(radio.add("/station.aac", content[start:]))) > 2.5 * RATE


def test_a_title_that_is_not_utf_8_and_a_password_in_the_address_are_taken(radio):
    wav = encoded(tone(1))
    radio.password = "Basic " + base64.b64encode(b"me:p@ss").decode()
    url = radio.add("/song", wav.replace(b"Lavf", b"Caf\xe9"))
    assert len(stream(url.replace("//", "//me:p%40ss@"))) == RATE
    with pytest.raises(PeerError, match="status 401"):
        stream(url.replace("//", "//me:wrong@"))


@pytest.mark.parametrize(
    ("head", "requests"),
    [
        ("ICY 200 OK\r\nicy-name: Tone", 6),
        ("HTTP/1.1 200 OK\r\nicy-name: Tone\r\nTransfer-Encoding: chunked", 6),
        ("HTTP/1.1 200 OK\r\nicy-name: Tone\r\nTransfer-Encoding: chunked\r\nServer: Music Assistant", 1),
        ("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked", 1),
    ],
    ids=["SHOUTcast", "a station behind a proxy", "Music Assistant", "a file"],
)
def test_only_a_station_is_dialled_again_after_a_tidy_end(radio, head, requests):
    wav = encoded(tone(1))
    body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(wav), wav) if "chunked" in head else wav
    played = bytearray()
    with suppress(PeerError):
        for pcm in decoder_process.stream(radio.add("/raw", f"{head}\r\n\r\n".encode() + body)):
            played += pcm
    assert (radio.requests["/raw"], len(played)) == (requests, requests * 4 * RATE)


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_file_that_breaks_off_goes_on_from_the_same_sample(radio, takes_ranges):
    url = radio.add("/song", encoded(tone(3) * np.linspace(0, 1, 3 * RATE, dtype=np.float32)))
    whole = stream(url)
    radio.takes_ranges, radio.cuts = takes_ranges, [100_001, 200_003]
    assert np.array_equal(stream(url), whole)
    assert not radio.cuts


def test_a_file_of_no_given_length_is_played_once(radio):
    radio.gives_length = False
    assert len(stream(radio.add("/bell", encoded(tone(1))))) == RATE


def test_a_radio_station_that_hangs_up_is_dialled_again_until_the_tries_are_used_up(radio):
    radio.cuts = [1] * 100
    with pytest.raises(PeerError, match="closed the stream, and 5 more tries failed"):
        stream(f"{radio.url}/live")
    assert radio.requests["/live"] == 6


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "answered with status 404"),
        (b"<html>Sign in first</html>" * 100, "is not sound that can be played"),
        (b"", "is not sound that can be played"),
    ],
    ids=["missing", "a page", "empty"],
)
async def test_what_is_no_sound_is_named_at_once_without_the_token_in_its_url(radio, content, cause):
    url = f"{radio.url}/song" if content is None else radio.add("/song", content)
    with pytest.raises(PeerError, match=cause) as failure:
        await collect(decoded(f"{url}?authSig=secret"))
    assert "secret" not in str(failure.value)
    assert radio.requests["/song"] == 1


def test_no_url_redirect_or_playlist_reaches_a_local_file(radio, tmp_path):
    (file := tmp_path / "private.aac").write_bytes(encoded(tone(2), "adts", "aac"))
    radio.redirects["/away"] = file.as_uri()
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{file.as_uri()}\n#EXT-X-ENDLIST\n"
    lists = radio.add("/list.m3u8", playlist.encode()), radio.add("/x", f"ffconcat version 1.0\nfile {file}\n".encode())
    for url in (file.as_uri(), str(file), f"concat:{file}", "http://", f"{radio.url}/away", *lists):
        with pytest.raises(NookvoxError):
            stream(url)


async def test_speech_is_passed_on_as_it_is_if_it_is_wav_and_else_decoded(radio):
    wav = encoded(tone(0.5))
    start = wav.index(b"data") + 8
    for size in (wav[start - 4 : start], bytes(4), b"\xff" * 4):
        url = radio.add("/reply", wav[: start - 4] + size + wav[start:])
        assert await collect(speech(url)) == ({PcmFormat(RATE, 2, 2)}, wav[start:])
    assert (await collect(speech(radio.add("/tagged", wav + b"LIST\4\0\0\0INFO"))))[1] == wav[start:]
    assert len((await collect(speech(radio.add("/flac", encoded(tone(0.5), "flac", "flac")))))[1]) == 2 * RATE


@given(st.binary(max_size=60), st.integers(0, 78))
def test_a_damaged_wav_header_is_passed_over_or_gives_a_format_that_can_be_played(junk, at):
    wav = encoded(tone(0.01))
    found = wav_audio(wav[:at] + junk + wav[at + len(junk) :])
    assert found is None or (found[0].frame_bytes > 0 and 20 <= found[1] <= len(wav) and found[2] > 0)
