import re
import subprocess
import wave

import numpy as np
import pytest

from rig.tools import require
from support.command import NOOKVOX, STEADY_VOICE, nookvox
from support.speech import save, speak, words


def test_a_recording_goes_through_the_satellite_and_all_three_services(data_dir, tmp_path, tts):
    question = save(tmp_path / "question.wav", speak(0.3, "Hey Jarvis.", 0.4, "Set a timer for five minutes."))

    flags = [*STEADY_VOICE, "--data-dir", data_dir]
    result = nookvox("demo", "--input", question, "--output", tmp_path / "reply.wav", *flags)

    assert result.returncode == 0, result.stderr
    assert "Wake word:  Hey Jarvis" in result.stdout
    assert "Answer:     Timer set for 5 minutes." in result.stdout
    assert len(re.findall(r" \d+\.\d\d s$", result.stdout, re.MULTILINE)) == 6
    with wave.open(str(tmp_path / "reply.wav")) as file, tts.client() as client:
        reply, spoken = file.readframes(file.getnframes()), client.synthesize("Timer set for 5 minutes.")[0]
    assert np.allclose(np.frombuffer(reply, "<i2") / 32768, spoken, rtol=0, atol=1e-4)  # slices vary the rounding


def test_a_recording_without_a_wake_word_says_so(data_dir, tmp_path):
    question = save(tmp_path / "question.wav", speak("Hello."))
    result = nookvox("demo", "--input", question, "--model", "tiny", "--data-dir", data_dir)
    assert result.returncode == 1
    assert "no wake word was heard" in result.stderr
    assert "Okay Nabu" in result.stderr


def test_transcribe_reads_the_usual_formats_and_names_a_file_that_it_cannot(data_dir, tmp_path):
    require("ffmpeg")
    source = save(tmp_path / "clean.wav", speak("Close the garage door."))
    encodings = {
        "two channels.wav": ["-ar", "44100", "-ac", "2", "-c:a", "pcm_f32le"],
        "24:bits.flac": ["-ar", "48000", "-sample_fmt", "s32"],
        "café.mp3": ["-ar", "22050"],
        "vorbis.ogg": ["-c:a", "libvorbis"],
        "opus.ogg": ["-c:a", "libopus"],
    }
    for name, options in encodings.items():
        subprocess.run(["ffmpeg", "-v", "error", "-i", source, *options, tmp_path / name], check=True)
    (tmp_path / "notes.wav").write_text("not a recording")

    result = nookvox("transcribe", "notes.wav", *encodings, "--model", "base", "--data-dir", data_dir, cwd=tmp_path)

    assert [line.rpartition(": ")[0] for line in result.stdout.splitlines()] == list(encodings)
    assert {words(line.rpartition(": ")[2]) for line in result.stdout.splitlines()} == {"close the garage door"}
    assert result.returncode == 1
    assert result.stderr.startswith("error: notes.wav: ")


def test_say_writes_speech_that_transcribe_understands(tts, asr, tmp_path):
    assert (
        nookvox(
            "say", "The washing machine has finished.", "--output", tmp_path / "said.wav", "--uri", tts.uri
        ).returncode
        == 0
    )
    assert (
        words(nookvox("transcribe", tmp_path / "said.wav", "--uri", asr.uri).stdout)
        == "the washing machine has finished"
    )


def test_say_plays_through_the_speaker(tts, asr, sound_card):
    with sound_card.record() as speaker, asr.client() as client:
        assert nookvox("say", "The washing machine has finished.", "--uri", tts.uri, env=sound_card.env).returncode == 0
        assert (
            words(client.transcribe(speaker.wait_for_utterance(quiet=0.3).tobytes()))
            == "the washing machine has finished"
        )


@pytest.fixture
def bench():
    def run(*arguments):
        argv = [NOOKVOX.with_name("wyoming-bench"), *arguments, "--rounds", "1", "--warmup", "0"]
        result = subprocess.run(argv, capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


def test_wyoming_bench_runs_against_text_to_speech(bench, tts):
    report = bench("tts", f"127.0.0.1:{tts.port}", "--texts", "The lamp is on. So is the fan.")
    assert "[non_streaming] ok=1 fail=0" in report
    assert "[streaming] ok=1 fail=0" in report


def test_wyoming_bench_runs_against_speech_to_text(bench, asr, tmp_path):
    save(tmp_path / "001.wav", speak("Close the garage door."))
    (tmp_path / "001.txt").write_text("close the garage door")
    report = bench("stt", f"127.0.0.1:{asr.port}", "--corpus", tmp_path)
    assert "[non_streaming] ok=1 fail=0" in report
    assert "[streaming] ok=1 fail=0" in report
    assert report.count("WER=0.0%") == 2
