"""Command lines of the Wyoming programs, with only the program's name changed."""

import shlex

import pytest

from nookvox.cli.flags import settings_from
from nookvox.cli.legacy_flags import TABLE, translate, with_preloaded_words
from nookvox.cli.parser import build_parser
from nookvox.core.settings.legacy_models import with_legacy_models
from support.command import VOICE, Service, nookvox
from support.speech import VOICE_FILE, speak, words

HOOKS = (
    "startup detect detection transcript stt-start stt-stop synthesize tts-start tts-stop tts-played streaming-start "
    "streaming-stop error connected disconnected timer-started timer-updated timer-cancelled timer-canceled "
    "timer-finished"
)
THEIR_FLAGS = {
    "satellite": "uri name area no-zeroconf zeroconf-name zeroconf-host debug-recording-dir event-uri mic-uri "
    "mic-command mic-command-rate mic-command-width mic-command-channels mic-command-samples-per-chunk "
    "mic-volume-multiplier mic-noise-suppression mic-auto-gain mic-seconds-to-mute-after-awake-wav "
    "mic-no-mute-during-awake-wav mic-channel-index snd-uri snd-command snd-command-rate snd-command-width "
    "snd-command-channels snd-volume-multiplier wake-uri wake-word-name wake-command wake-command-rate "
    "wake-command-width wake-command-channels wake-refractory-seconds vad vad-threshold vad-trigger-level "
    "vad-buffer-seconds vad-wake-word-timeout awake-wav done-wav timer-finished-wav timer-finished-wav-repeat "
    + " ".join(f"{hook}-command" for hook in HOOKS.split()),
    "asr": "uri zeroconf model data-dir local-files-only device language compute-type beam-size cpu-threads "
    "initial-prompt whisper-task stt-library sherpa-streaming vad-filter vad-threshold vad-min-speech-ms "
    "vad-min-silence-ms vad-endpointing vad-clip vad-clip-threshold vad-clip-pad-ms hass-token hass-api "
    "hass-refresh-seconds hass-prompt-max-tokens hass-prompt-timeout use-transformers",
    "tts": "uri zeroconf backend voice speaker data-dir update-voices local-files-only use-cuda noise-scale "
    "length-scale noise-w-scale noise-w sentence-silence auto-punctuation samples-per-chunk no-streaming web-server "
    "web-server-host web-server-port web-server-allow omnivoice-steps omnivoice-ref-dir omnivoice-language "
    "omnivoice-onnx-repo",
    "wake": "uri custom-model-dir threshold trigger-level refractory-seconds zeroconf model models-dir preload-model "
    "output-dir debug-probability vad-threshold noise-suppression",
}


def read(line):
    argv, folders, preloaded = translate(shlex.split(line))
    settings = with_legacy_models(settings_from(build_parser().parse_args(argv)), argv[0], folders)
    return with_preloaded_words(settings, preloaded)


@pytest.mark.parametrize("role", THEIR_FLAGS)
def test_every_flag_of_theirs_is_ours_or_in_the_table(role):
    ours = {word.strip(",") for word in nookvox(role, "--help-all").stdout.split()}
    theirs = [*THEIR_FLAGS[role].split(), "debug", "log-format", "version"]
    assert [flag for flag in theirs if f"--{flag}" not in ours and flag not in TABLE[role]] == []


def test_a_satellites_command_line(capsys):
    settings = read(
        "satellite --name 'my satellite' --uri tcp://0.0.0.0:10700 --vad --mic-auto-gain 5 "
        "--mic-command 'arecord -D plughw:CARD=seeed2micvoicec,DEV=0 -r 16000 -c 1 -f S16_LE -t raw' "
        "--wake-uri tcp://127.0.0.1:10400 --wake-word-name ok_nabu --wake-word-name hey_jarvis 'My pipeline' "
        "--wake-refractory-seconds 3 --timer-finished-wav-repeat 10 1 --timer-canceled-command 'led off'"
    )
    assert settings.wake.wake_word_name == ["ok_nabu", "hey_jarvis"]
    assert settings.wake.refractory_seconds == 3
    ours = settings.satellite
    assert (ours.name, ours.mic_auto_gain, ours.timer_cancelled_command) == ("my satellite", 5, "led off")
    assert ours.mic_command.startswith("arecord -D plughw:CARD=seeed2micvoicec,DEV=0 ")
    assert capsys.readouterr().err.count("has no effect here") == 3


def test_the_services_command_lines(tmp_path):
    settings = read(f"asr --model tiny.int8 --zeroconf attic --compute-type default --vad-clip --data-dir {tmp_path}")
    assert (settings.asr.model, settings.asr.zeroconf_name, settings.asr.compute_type) == ("tiny", "attic", "auto")
    settings = read(f"tts --data-dir /a --data-dir /b --download-dir {tmp_path} --noise-w 0.4 --use-cuda --zeroconf")
    assert (settings.data_dir, settings.tts.noise_w_scale, settings.device) == (tmp_path, 0.4, "cuda")
    assert read("wake --preload-model ok_nabu --threshold 0.6").wake.threshold == 0.6
    for flags, model in {
        "--stt-library sherpa": "parakeet",
        "--model auto --stt-library onnx-asr": "parakeet",
        "--model nemo-parakeet-tdt-0.6b-v2 --stt-library onnx-asr": "nemo-parakeet-tdt-0.6b-v2",
        "--stt-library faster-whisper": "auto",
    }.items():
        assert read(f"asr {flags}").asr.model == model


@pytest.mark.parametrize(
    "line",
    [
        "asr --use-transformers",
        "asr --stt-library transformers",
        "asr --vad-threshold 0.4",
        "wake --vad-threshold 0.4",
        "wake --noise-suppression",
        "wake --preload-model hey_nobody",
    ],
)
def test_a_flag_with_no_meaning_here_gets_one_note_and_changes_nothing(line, capsys):
    role, flag, *_ = line.split()
    assert read(line) == read(role)
    (note,) = capsys.readouterr().err.splitlines()
    assert note.startswith(f"note: {flag} ")


def test_preloaded_words_join_those_that_are_set():
    flags = "--model /old/hey_jarvis_v0.1.tflite --preload-model ok_nabu --wake-word-name alexa"
    assert read(f"wake {flags}").wake.wake_word_name == ["alexa", "okay_nabu", "hey_jarvis"]


def test_a_client_that_names_no_word_gets_the_preloaded_one(models):
    with Service("wake", "--preload-model", "hey_jarvis") as wake, wake.client() as client:
        client.send_audio(speak(0.5, "Okay Nabu.", 1, "Hey Jarvis.", 0.5))
        assert client.read().data["name"] == "hey_jarvis"


def test_what_cannot_be_given_is_refused_with_the_alternative():
    result = nookvox("satellite", "--mic-uri", "tcp://127.0.0.1:1")
    assert (result.returncode, "--mic-command" in result.stderr) == (1, True)
    result = nookvox("asr", "--stt-library", "funasr")
    assert (result.returncode, "--model" in result.stderr) == (1, True)


def test_their_downloads_are_used_where_they_lie(models, tmp_path):
    snapshot = tmp_path / "models--rhasspy--faster-whisper-tiny-int8/snapshots/0123"
    snapshot.parent.mkdir(parents=True)
    snapshot.symlink_to(models / "models/whisper/tiny")
    for file in VOICE_FILE.parent.glob("*.onnx*"):
        (tmp_path / file.name).symlink_to(file)
    offline = {"HF_HUB_OFFLINE": "1"}
    prompt = ["--initial-prompt", "Zowie, Kwik-Lok."]

    with Service("asr", "--model", "tiny-int8", *prompt, data_dir=tmp_path, env=offline) as asr, asr.client() as client:
        assert "kwik lok" in words(client.transcribe(speak("Turn on the quick lock.")))
    with Service("tts", "--voice", VOICE, data_dir=tmp_path, env=offline) as tts, tts.client() as client:
        assert len(client.synthesize("Hello.")[0]) > 5000
    assert not (tmp_path / "models").exists()
