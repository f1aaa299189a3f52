"""The HTTP API through OpenAI's own client, with each role in a process of its own."""

import base64
import io
import json
import os
import re
import signal
import subprocess
import wave
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import openai
import pytest
import soundfile
from openai.types import Model
from openai.types.audio import TranscriptionVerbose
from prometheus_client.parser import text_string_to_metric_families

from nookvox.core.audio.files import decode_audio
from nookvox.core.audio.pcm import resample, to_samples
from rig.tools import require
from rig.waiting import wait_until
from support.command import STEADY_VOICE, VOICE, Service, data_dir_with_models, nookvox
from support.processes import frozen, worker_of
from support.speech import RATE, save, speak, words
from support.voices import save_voice
from support.web import Web, nowhere

TOKEN = "correct-horse-battery"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
FIRST, SECOND = "Please turn on the kitchen light.", "Then close the garage door."


@pytest.fixture(scope="module")
def folder(models, tmp_path_factory):
    return data_dir_with_models(tmp_path_factory.mktemp("api"))


@contextmanager
def serving(folder, asr):
    """A voice service, the web role in front of it, and a client of that."""
    (folder / "voices").mkdir()
    with (
        Service("tts", *STEADY_VOICE, "--device", "cpu", data_dir=folder) as tts,
        Web(folder, "--asr-uri", asr.uri, "--tts-uri", tts.uri, "--token", TOKEN) as web,
        openai.OpenAI(base_url=web.url + "v1", api_key=TOKEN, max_retries=0) as client,
    ):
        yield SimpleNamespace(tts=tts, web=web, client=client)
        assert "Traceback" not in web.log


@pytest.fixture(scope="module")
def shared(folder, asr):
    with serving(folder, asr) as roles:
        yield roles


@pytest.fixture
def breakable(data_dir, asr):
    with serving(data_dir, asr) as roles:
        yield roles


@pytest.fixture
def web(shared):
    return shared.web


@pytest.fixture
def client(shared):
    return shared.client


@pytest.fixture(scope="module")
def recording(folder):
    return save(folder / "two sentences é.wav", speak(1.0, FIRST, 1.5, SECOND, 0.3))


def transcribe(client, file, **options):
    return client.audio.transcriptions.create(file=file, **{"model": "whisper-1", "language": "en"} | options)


def say(client, text=FIRST, **options):
    return client.audio.speech.create(input=text, **{"model": "tts-1", "voice": "alloy"} | options)


def decoded(content):
    return np.concatenate(list(decode_audio(io.BytesIO(content), "the answer")))


def heard(asr, samples):
    with asr.client() as wyoming:
        return words(wyoming.transcribe(samples))


def metrics(web):
    families = text_string_to_metric_families(web.fetch("/metrics", headers=BEARER).body.decode())
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_it_transcribes_as_json_and_as_text(client, tmp_path):
    file = save(tmp_path / "speech.wav", speak(FIRST))
    assert words(transcribe(client, file, language="").text) == words(FIRST)
    assert words(transcribe(client, file, response_format="text", model="base")) == words(FIRST)


def test_segments_and_subtitles_have_the_times_of_the_speech(client, recording):
    first_s, second_s = (len(speak(text)) / RATE for text in (FIRST, SECOND))
    verbose = transcribe(client, recording, response_format="verbose_json")
    assert [words(segment.text) for segment in verbose.segments] == [words(FIRST), words(SECOND)]
    times = [time for segment in verbose.segments for time in (segment.start, segment.end)]
    assert times == pytest.approx([1, 1 + first_s, 2.5 + first_s, 2.5 + first_s + second_s], abs=0.35)
    assert (verbose.language, verbose.duration) == ("en", pytest.approx(2.8 + first_s + second_s, abs=0.01))
    TranscriptionVerbose.model_validate(verbose.to_dict())  # the client itself lets a missing field pass
    assert [segment.seek for segment in verbose.segments] == [round(100 * each.start) for each in verbose.segments]
    assert all(0 < segment.compression_ratio < 2.4 for segment in verbose.segments)

    cue = r"00:00:0\d{0}\d\d\d --> 00:00:0\d{0}\d\d\d\n.+\n\n"
    assert re.fullmatch(f"1\n{cue}2\n{cue}".format(","), transcribe(client, recording, response_format="srt"))
    assert re.fullmatch(f"WEBVTT\n\n{cue}{cue}".format(r"\."), transcribe(client, recording, response_format="vtt"))


def test_a_streamed_transcription_adds_up_to_its_whole(client, recording):
    *deltas, done = transcribe(client, recording, stream=True, model="gpt-4o-mini-transcribe")
    assert [event.type for event in (*deltas, done)] == ["transcript.text.delta"] * 2 + ["transcript.text.done"]
    assert "".join(event.delta for event in deltas) == done.text
    assert words(done.text) == words(FIRST + SECOND)


@pytest.mark.parametrize("suffix", ["mp3", "m4a", "ogg", "webm", "flac"])
def test_the_usual_formats_are_read_whatever_they_are_called(client, tmp_path, suffix):
    require("ffmpeg")
    file = tmp_path / f"speech.{suffix}"
    source = save(tmp_path / "speech.wav", speak(FIRST))
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, "-ar", "48000", "-ac", "2", file], check=True)
    assert words(transcribe(client, ("blob", file.read_bytes())).text) == words(FIRST)


def test_tags_in_another_encoding_do_no_harm(client, tmp_path):
    sound = save(tmp_path / "speech.wav", speak(FIRST)).read_bytes()
    tags = b"LIST\x12\0\0\0INFOINAM\x06\0\0\0caf\xe9\0\0"
    assert words(transcribe(client, ("café.wav", sound[:36] + tags + sound[36:])).text) == words(FIRST)


def test_a_small_file_of_too_many_minutes_is_refused_before_any_of_it_is_transcribed(client, tmp_path):
    file = tmp_path / "long.flac"
    soundfile.write(file, np.concatenate([speak(FIRST)[::2], np.zeros(8000 * 1810, np.float32)]), 8000)
    with pytest.raises(openai.BadRequestError, match="limit of 30 minutes"):
        transcribe(client, file, stream=True)


def test_silence_gives_no_words(client, tmp_path):
    file = save(tmp_path / "silence.wav", speak(1.0))
    assert transcribe(client, file).text == ""
    assert transcribe(client, file, response_format="vtt") == "WEBVTT\n\n"


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ({"file": ("notes.txt", b"not sound" * 100)}, 400, "notes.txt: it is not a recording"),
        ({"file": ("photo.jpg", b"\xff\xd8\xff\xe0\0\x10JFIF\0" + bytes(500))}, 400, "photo.jpg: it is a picture"),
        ({"file": ("blob", b"%PDF-1.7\n" + bytes(500))}, 400, "blob: it is a PDF document"),
        ({"file": ("list.m3u", b"#EXTM3U\n#EXTINF:1,\nother.wav\n")}, 400, "list.m3u: "),
        ({"file": ("empty.wav", b"")}, 400, "empty"),
        ({"language": "klingon"}, 400, "klingon"),
        ({"response_format": "xml"}, 400, "verbose_json"),
        ({"response_format": "srt", "stream": True}, 400, "only the formats"),
        ({"model": "large-v3"}, 404, "whisper-1 or base"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_transcription_request_is_told_why(client, recording, options, status, cause):
    with pytest.raises(openai.APIStatusError) as caught:
        transcribe(client, **{"file": recording} | options)
    assert (caught.value.status_code, caught.value.type) == (status, "invalid_request_error")
    assert cause in caught.value.body["message"]


@pytest.mark.parametrize(
    ("name", "start"), [("mp3", b"ID3"), ("opus", b"OggS"), ("aac", b"\xff\xf1"), ("flac", b"fLaC"), ("wav", b"RIFF")]
)
def test_it_speaks_in_each_format(client, asr, name, start):
    content = say(client, response_format=name).content
    assert content.startswith(start)
    assert heard(asr, decoded(content)) == words(FIRST)


@pytest.mark.parametrize("name", ["mp3", "opus", "aac", "flac", "wav"])
def test_a_text_with_nothing_to_say_gives_a_silence_that_plays(client, name):
    for speed in (1, 4):
        samples = decoded(say(client, "---", response_format=name, speed=speed).content)
        assert 0.1 < len(samples) / RATE < 0.5
        assert np.abs(samples).max() < 1e-3


def test_pcm_is_24_khz_and_events_carry_the_same_sound(client, asr):
    pcm = say(client, response_format="pcm").content
    assert len(pcm) / 2 / 24000 == pytest.approx(len(speak(FIRST)) / RATE, abs=0.02)
    assert heard(asr, resample(to_samples(pcm), 24000, RATE)) == words(FIRST)
    assert say(client, response_format="wav").content[44:] == pcm

    lines = say(client, response_format="pcm", stream_format="sse").text.split("\n\n")[:-1]
    *deltas, done = (json.loads(line.removeprefix("data: ")) for line in lines)
    assert b"".join(base64.b64decode(event["audio"]) for event in deltas) == pcm
    assert done["type"] == "speech.audio.done"


@pytest.mark.parametrize("speed", [0.25, 0.8, 1.5, 4])
def test_speed_sets_the_length(client, asr, speed):
    samples = decoded(say(client, speed=speed, response_format="wav").content)
    assert len(samples) * speed == pytest.approx(len(speak(FIRST)), rel=0.06)
    if speed == 1.5:
        assert heard(asr, samples) == words(FIRST)


@pytest.mark.parametrize("name", ["mp3", "opus", "flac"])
def test_speech_arrives_while_the_rest_is_still_to_be_made_and_stops_when_the_client_leaves(web, client, name):
    text = " ".join(f"This is {name} sentence number {number}." for number in range(500))
    speech = client.audio.speech.with_streaming_response
    with speech.create(input=text, model="tts-1", voice="nova", response_format=name) as response:
        parts = response.iter_bytes(12_000)
        assert np.abs(decoded_so_far(next(parts))).max() > 0.1
        wait_until(lambda: metrics(web)["nookvox_queue_length", "tts"], "the engine to be seen at work")
    wait_until(lambda: not metrics(web)["nookvox_queue_length", "tts"], "the work to be dropped", 10)


def decoded_so_far(content):
    argv = ["ffmpeg", "-v", "quiet", "-i", "-", "-f", "s16le", "-"]
    return to_samples(subprocess.run(argv, input=content, capture_output=True).stdout)


@pytest.mark.parametrize("damage", ["config", "weights"])
def test_a_broken_voice_gives_an_error_that_names_the_file(client, folder, damage):
    model = save_voice(folder / "voices" / f"broken-{damage}.onnx")
    broken = model.with_suffix(".onnx.json") if damage == "config" else model
    broken.unlink()
    broken.write_bytes(b"" if damage == "config" else b"cut short")
    for options in ({}, {"stream_format": "sse"}):
        with pytest.raises(openai.UnprocessableEntityError) as caught:
            say(client, voice=model.stem, **options)
        assert str(broken) in caught.value.body["message"]
    assert say(client).content


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ({"voice": "en_US-ljspeach-medium"}, 422, f"Did you mean {VOICE}"),
        ({"text": ""}, 400, "input: "),
        ({"text": "a" * 20_001}, 400, "20000 characters"),
        ({"speed": 5}, 400, "speed: "),
        ({"response_format": "midi"}, 400, "'flac'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_speech_request_is_told_why(client, options, status, cause):
    with pytest.raises(openai.APIStatusError) as caught:
        say(client, **options)
    assert caught.value.status_code == status
    assert cause in caught.value.body["message"]


def test_localai_gets_a_whole_wav(web):
    for model in ("tts", f"{VOICE}.onnx", f"voice-{VOICE.lower().replace('_', '-')}"):
        answer = web.fetch("/tts", {"model": model, "backend": "piper", "voice": "", "input": FIRST}, BEARER)
        assert answer.headers["Content-Type"] == "audio/wav"
        with wave.open(io.BytesIO(answer.body)) as wav:
            assert wav.getnframes() / wav.getframerate() == pytest.approx(len(speak(FIRST)) / RATE, abs=0.02)
    assert web.fetch("/tts", {"input": "..."}, BEARER).body[44:] == bytes(12_000)  # a quarter of a second


def test_the_models_are_listed_and_a_wrong_key_is_openais_error(client):
    assert {"whisper-1", "tts-1", "base", VOICE} <= {model.id for model in client.models.list()}
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()


def test_one_model_can_be_asked_for(client):
    for name in ("whisper-1", "base", VOICE):
        assert Model.model_validate(client.models.retrieve(name).to_dict()).id == name
    with pytest.raises(openai.NotFoundError, match="openai/whisper-large") as caught:
        client.models.retrieve("openai/whisper-large")
    assert caught.value.code == "model_not_found"


def test_open_webui_gets_its_lists_without_the_token_but_not_the_names_of_ones_own_voices(web, client, folder):
    def voices(headers=None):
        return {voice["id"]: voice["name"] for voice in web.fetch("/v1/audio/voices", headers=headers).json["voices"]}

    save_voice(folder / "voices/grandma.onnx")
    wait_until(lambda: "grandma" in voices(BEARER), "the new voice to be listed")
    assert (VOICE in voices(), "grandma" in voices()) == (True, False)
    models = [model["id"] for model in web.fetch("/v1/audio/models").json["models"]]
    assert "tts-1" in models
    assert all(say(client, "Hello.", model=model, voice=VOICE).content for model in models)


def test_doctor_knows_a_running_web_role_from_another_program(web, asr, tmp_path):
    def doctor(uri):
        return nookvox("doctor", "web", "--no-zeroconf", env=nowhere(tmp_path) | {"NOOKVOX_WEB__URI": uri}).stdout

    assert re.search(r"ok +web port +running", doctor(web.uri))
    assert re.search(r"FAIL +web port .*in use", doctor(asr.uri))


def test_metrics_and_health_follow_the_services_to_their_end(breakable):
    web, client, voice_service = breakable.web, breakable.client, breakable.tts
    assert web.fetch("/healthz").json == {"healthy": True, "roles": {"asr": "ok", "tts": "ok"}, "failing": []}
    before = metrics(web)
    assert before["nookvox_plan_info", "int8", "cpu", "base", "asr"] == 1
    assert before["nookvox_restarts_total", "tts"] == 0
    worker = worker_of(voice_service, "tts")
    with ThreadPoolExecutor() as pool, frozen(worker):
        waiting = [pool.submit(say, client, text) for text in ("One.", "Two.")]
        wait_until(lambda: metrics(web)["nookvox_queue_length", "tts"] == 2, "both to wait")
        os.kill(worker, signal.SIGKILL)
    assert all(each.result().content for each in waiting)
    wait_until(lambda: metrics(web)["nookvox_restarts_total", "tts"] == 1, "the restart to be counted")
    count = ("nookvox_stage_seconds_count", "tts", "tts")
    assert metrics(web)[count] == before.get(count, 0) + 2

    speech = client.audio.speech.with_streaming_response
    with speech.create(input=" ".join(map("Number {}.".format, range(999))), model="tts-1", voice="nova") as response:
        voice_service.kill()
        with pytest.raises(Exception, match=r"peer closed|reset|Connection"):
            response.read()
    wait_until(lambda: web.fetch("/healthz").status == 503, "the health check to fail")
    assert metrics(web)["nookvox_up", "tts"] == 0
    with pytest.raises(openai.InternalServerError, match="Check that it is running") as caught:
        say(client)
    assert caught.value.status_code == 503
