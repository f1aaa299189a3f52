"""Text to speech, as clients use it."""

import json

import numpy as np
import pytest

from nookvox.tts.engines.piper.network import MAX_DECODED_FRAMES, load_network
from support.command import VOICE
from support.processes import peak_memory_mb, worker_of
from support.speech import VOICE_FILE, piper
from support.voices import assert_same_sound, unsliced


def test_sliced_samples_equal_pipers_own_also_when_remembered(tts):
    sentence = "The front door has been open for twenty minutes, and it is raining outside."
    with tts.client() as client:
        for _ in range(2):
            samples, rate = client.synthesize(sentence)
            assert rate == 22050
            assert_same_sound(samples, unsliced(sentence))


def test_streamed_text_as_home_assistant_sends_it(tts):
    with tts.client() as client:
        client.send("synthesize-start", voice={"name": VOICE})
        for chunk in ("The lamp", " is on", ". Any"):
            client.send("synthesize-chunk", text=chunk)
        events = client.read_until("audio-chunk")  # before the text has ended
        client.send("synthesize-chunk", text="thing else?")
        client.send("synthesize", text="The lamp is on. Anything else?", voice={"name": VOICE})
        client.send("synthesize-stop")
        events += client.read_until("synthesize-stopped")
    kinds = [event.type for event in events if event.type != "audio-chunk"]
    assert kinds == ["audio-start", "audio-stop", "synthesize-stopped"]
    samples = np.frombuffer(b"".join(event.payload for event in events[1:-2]), "<i2") / 32768
    assert_same_sound(
        samples, np.concatenate([unsliced("The lamp is on."), np.zeros(2205), unsliced("Anything else?")])
    )


def test_reasoning_is_not_spoken_and_a_break_is_a_silence_of_its_length(tts):
    with tts.client() as client:
        samples, _ = client.synthesize('<think>Which one?</think>The lamp is on.<break time="500ms"/>Anything else?')
    assert_same_sound(
        samples, np.concatenate([unsliced("The lamp is on."), np.zeros(11025), unsliced("Anything else?")])
    )


@pytest.mark.parametrize("text", ["", " \n", "...", "?! - *", "\0\ud800", "<think>Hmm."], ids=ascii)
def test_text_without_words_gives_an_empty_reply(tts, text):
    with tts.client() as client:
        client.socket.sendall(json.dumps({"type": "synthesize", "data": {"text": text}}).encode() + b"\n")
        assert [event.type for event in client.read_until("audio-stop")] == ["audio-start", "audio-stop"]


def test_5000_characters_without_a_full_stop_start_at_once_in_bounded_memory(tts):
    """Every piece costs the same, so the first shows the peak."""
    text = "and then the story went on without any end " * 117
    with tts.client() as client:
        client.send("synthesize-start")
        client.send("synthesize-chunk", text=text)
        assert client.read().type == "audio-start"
        received_bytes = 0
        while received_bytes < 20 * 44100:
            received_bytes += len(client.read().payload)
    assert peak_memory_mb(tts.pid, worker_of(tts, "tts")) < 600


def test_a_long_sentence_asked_for_whole_is_decoded_in_blocks_without_a_seam(models):
    sentence = "The front door has been open for twenty minutes, it is raining outside, and the cat is on the stairs."
    ids = piper().phonemes_to_ids(piper().phonemize(sentence)[0])
    network = load_network(VOICE_FILE, 256, 2, "CPUExecutionProvider")
    scales = np.array([0, 1, 0], np.float32)
    latent = network.encode({"input": np.array([ids]), "input_lengths": np.array([len(ids)]), "scales": scales})
    assert latent.frames > MAX_DECODED_FRAMES
    np.testing.assert_allclose(network.render(latent, 0, latent.frames), unsliced(sentence), atol=1e-4)


def test_the_whole_catalogue_is_offered_with_the_default_first(tts):
    with tts.client() as client:
        (program,) = client.describe().tts
    assert program.supports_synthesize_streaming
    assert program.voices[0].name == VOICE
    assert len(program.voices) > 150
    assert all(voice.installed and voice.languages for voice in program.voices)


@pytest.mark.parametrize(("language", "name"), [("en_US", VOICE), ("fr_FR", "fr_FR-siwis-medium")])
def test_the_voice_that_home_assistant_preselects_is_the_default_or_a_medium_one(tts, language, name):
    with tts.client() as client:
        voices = [voice for voice in client.describe().tts[0].voices if language in voice.languages]
    assert min(voices, key=lambda voice: voice.description).name == name


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({}, '"text" is missing'),
        ({"text": 5}, '"text" is 5'),
        ({"text": "Hi", "voice": "amy"}, '"voice" is'),
        ({"text": "Hi", "voice": {"language": "tlh"}}, 'no voice speaks "tlh"'),
    ],
)
def test_a_bad_request_is_named(tts, data, cause):
    with tts.client() as client:
        client.send("synthesize", **data)
        assert cause in client.read().data["text"]
