"""Speech to text, as clients use it."""

import re
import select
import socket
import time

import numpy as np
import pytest
import soxr

from nookvox.asr.clip_buffer import ClipBuffer
from nookvox.asr.contract import MAX_CLIP_S
from nookvox.core.audio.pcm import to_pcm
from support.speech import RATE, speak, speak_in, words

COMMAND, WORDS = "Turn on the kitchen light.", "turn on the kitchen light"


def heard(service, audio, **options):
    with service.client() as client:
        return words(client.transcribe(audio, **options))


@pytest.mark.parametrize(("rate", "width", "channels"), [(8000, 1, 1), (44100, 3, 2), (48000, 4, 8)])
def test_any_format_in_chunks_that_split_samples(asr, rate, width, channels):
    audio = to_pcm(soxr.resample(speak(COMMAND), RATE, rate), width, channels)
    assert heard(asr, audio, rate=rate, width=width, channels=channels, chunk_bytes=4099) == WORDS


def test_a_very_quiet_voice_with_neither_transcribe_nor_audio_start(asr):
    with asr.client() as client:
        client.send_chunks(speak(COMMAND) / 200)
        client.send("audio-stop")
        transcript = client.read().data
    assert (words(transcript["text"]), transcript["language"]) == (WORDS, "en")


def test_stereo_with_one_channel_inverted(asr):
    mono = np.rint(speak(COMMAND) * 32767).astype("<i2")
    assert heard(asr, np.stack([mono, -mono], axis=1).tobytes(), channels=2) == WORDS


def test_clean_speech_that_peaks_at_280(asr):
    speech = speak(COMMAND)
    assert heard(asr, np.rint(speech * 280 / np.abs(speech).max()).astype("<i2").tobytes()) == WORDS


def test_languages_as_clients_spell_them_on_one_connection(asr):
    with asr.client() as client:
        assert {"en", "de", "zh", "nb"} <= set(client.describe().asr[0].models[0].languages)
        for tag, code in {"en-US": "en", "en_US": "en", "EN": "en", "nb-NO": "no", "zh-Hans": "zh"}.items():
            client.send("transcribe", language=tag)
            client.send("audio-stop")
            assert client.read().data == {"text": "", "language": code}
        client.send("transcribe", language="tlh")
        assert 'does not know the language "tlh"' in client.read().data["text"]


def test_the_language_reaches_the_model(asr):
    audio, cyrillic = speak_in("ru", "Включи свет на кухне."), re.compile("[\u0430-\u044f]")
    assert cyrillic.search(heard(asr, audio, language="ru"))
    assert not cyrillic.search(heard(asr, audio, language="en"))


def noises():
    random, seconds = np.random.default_rng(0), np.arange(RATE // 2) / RATE
    hiss = random.normal(0, 0.05, 2 * RATE)
    chime = [0.4 * np.sin(2 * np.pi * pitch * seconds) * np.exp(-6 * seconds) for pitch in (880, 1320, 660)]
    phase = 2 * np.pi * np.cumsum(600 - 900 * seconds) / RATE
    rough = sum(np.sin(order * phase) / order for order in range(1, 7)) + random.normal(0, 0.5, len(seconds))
    bark = 0.3 * rough * np.minimum(1, 100 * seconds) * np.exp(-22 * seconds)
    return {"silence": 0 * hiss, "hiss": hiss, "chime": np.concatenate(chime), "barks": np.tile(bark, 4)}


@pytest.mark.parametrize("name", noises())
def test_noise_gives_an_empty_transcript(asr, name):
    assert heard(asr, noises()[name]) == ""


def test_a_real_thank_you_is_kept(asr):
    assert heard(asr, speak(0.5, "Thank you.", 0.5)) == "thank you"


def is_answered(client):
    return b'"type": "transcript"' in client.socket.recv(65536, socket.MSG_PEEK)


def stream_live(client, audio, until_answered=False):
    """In Home Assistant's 10 ms chunks, and never faster than it would play."""
    for start in range(0, len(audio), 160):
        if until_answered and select.select([client.socket], [], [], 0)[0] and is_answered(client):
            return True
        client.send_chunks(audio[start : start + 160])
        time.sleep(0.01)
    return False


def test_a_live_utterance_ends_by_itself_but_not_at_a_short_pause(asr):
    first, second = (trimmed(speak(text)) for text in ("Turn on", "the kitchen light."))
    with asr.client() as client:
        assert client.describe().asr[0].requires_external_vad is False
        client.send("transcribe", language="en")
        assert stream_live(client, np.concatenate([first, speak(0.5), second, speak(7)]), until_answered=True)
        assert words(client.read().data["text"]) == WORDS


def trimmed(audio):
    loud = np.flatnonzero(np.abs(audio) > 0.02)
    return audio[loud[0] : loud[-1]]


def test_an_old_home_assistant_reads_only_after_its_audio_stop_and_gets_one_transcript(asr):
    with asr.client() as client:
        client.send("transcribe", language="en")
        client.send_chunks(speak(COMMAND))
        assert stream_live(client, speak(7), until_answered=True)
        client.send_chunks(np.tile(speak(COMMAND), 100), chunk_bytes=65536)  # more than the sockets can hold
        client.send("audio-stop")
        client.send("ping")
        transcript, _ = client.read_until("pong")
    assert words(transcript.data["text"]) == WORDS


def test_a_long_file_is_not_cut_at_its_pauses_or_between_windows(asr):
    audio = speak(9, COMMAND, 15.5, "What is the weather like today?", 2, "Thank you.")
    assert heard(asr, audio) == f"{WORDS} what is the weather like today thank you"


def test_ten_minutes_of_speech_are_held_one_window_at_a_time_and_none_is_lost():
    recording, clips, step = ClipBuffer(), [], 32 * 512
    for start in range(0, 600 * RATE, step):
        recording.add(np.arange(start, start + step, dtype=np.float32), [True] * 29 + [False] * 3, [False] * 32)
        if recording.is_full:
            clips.append(recording.take_clip())
            assert not recording.is_full
    assert max(map(len, clips)) <= MAX_CLIP_S * RATE
    joined = np.concatenate([*clips, recording.clip()])
    assert np.array_equal(joined, np.arange(start + step))


def test_the_last_sentence_is_not_repeated(asr):
    audio = speak(1.0, "Please turn on the kitchen light.", 1.5, "What is the weather like today?", 0.3)
    with asr.client() as client:
        assert words(client.transcribe(audio)) == "please turn on the kitchen light what is the weather like today"
