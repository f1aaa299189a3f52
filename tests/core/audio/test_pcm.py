"""Audio conversion, for any format and any cut."""

from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from nookvox.core.audio.pcm import Decoder, Framer, PcmFormat, to_pcm, to_samples

formats = st.builds(PcmFormat, st.integers(8000, 192_000), st.integers(1, 4), st.integers(1, 16))
cuts = st.lists(st.integers(0, 4000), max_size=6).map(lambda places: [0, *sorted(places), None])


def decoded(source, *chunks):
    decoder = Decoder(source)
    return np.concatenate([*(part for chunk in chunks for part in decoder.decode_by_seconds(chunk)), decoder.finish()])


@settings(max_examples=50)
@given(formats, st.integers(0, 8000), cuts)
def test_where_chunks_are_cut_makes_no_difference(source, size_bytes, places):
    pcm = np.random.default_rng(size_bytes).bytes(size_bytes)
    whole = decoded(source, pcm)
    np.testing.assert_allclose(decoded(source, *(pcm[a:b] for a, b in pairwise(places))), whole, atol=1e-5)
    assert whole.dtype == np.float32
    assert np.isfinite(whole).all()
    assert abs(len(whole) - size_bytes // source.frame_bytes * 16000 / source.rate) <= 1


@settings(max_examples=50)
@given(formats)
def test_a_tone_keeps_its_pitch_and_level(source):
    def tone(rate):
        return 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate // 10) / rate)

    heard = decoded(source, to_pcm(tone(source.rate), source.width, source.channels))
    np.testing.assert_allclose(heard[200:1400], tone(16000)[200:1400], atol=0.01)


@given(st.lists(st.floats(-2, 2, width=32), max_size=20), st.integers(1, 4))
def test_samples_are_clipped_and_written_as_wav_files_hold_them(values, width):
    pcm, scale = to_pcm(np.array(values, np.float32), width), 2 ** (8 * width - 1)
    whole = [int.from_bytes(pcm[at : at + width], "little", signed=width > 1) for at in range(0, len(pcm), width)]
    for read in ((np.array(whole) - 128 * (width == 1)) / scale, to_samples(pcm, width)):
        np.testing.assert_allclose(read, np.clip(values, -1, 1), atol=1 / scale + 1e-7)


@given(st.integers(1, 1280), cuts)
def test_frames_lose_and_repeat_nothing(frame_samples, places):
    samples, framer = np.arange(4000, dtype=np.float32), Framer(frame_samples)
    framed = np.concatenate([framer.frames(samples[a:b]).ravel() for a, b in pairwise(places)])
    assert np.array_equal(framed, samples[: 4000 - 4000 % frame_samples])
