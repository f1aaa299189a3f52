"""The Whisper engine's own rules, and its second decoder against CTranslate2's."""

import os
import shutil

import numpy as np
import pytest
from ctranslate2 import specs as ctranslate2_specs
from ctranslate2.specs.model_spec import OPTIONAL, visit_spec

from nookvox.asr.engines.whisper.confidence import Hypothesis, is_noise_after_all
from nookvox.asr.engines.whisper.config import WhisperConfig
from nookvox.asr.engines.whisper.engine import WhisperEngine
from nookvox.asr.engines.whisper.loading import load_model
from nookvox.asr.engines.whisper.model import FULL_WINDOW_S, MIN_WINDOW_S, WhisperModel
from nookvox.asr.engines.whisper.onnx.padding import Padding
from nookvox.asr.engines.whisper.onnx.padding_cache import cached_paddings
from nookvox.asr.engines.whisper.onnx.weights import Weights
from support.speech import RATE, speak, words
from support.whisper import TINY

SENTENCES = ("Turn on the kitchen light.", "What is the weather like tomorrow?", "Set a timer for ten minutes.")


@pytest.fixture(scope="module")
def onnx(models):
    return load_model(WhisperConfig(TINY, cache_dir=models / "cache"))


@pytest.fixture(scope="module")
def ctranslate2(models):
    return load_model(WhisperConfig(TINY, compute_type="float32"))


def test_both_runtimes_hear_alike(onnx, ctranslate2):
    assert type(onnx) is not type(ctranslate2)
    clips = [speak(0.3, SENTENCES[0], 0.3).astype(np.float32)]
    results = []
    for model in (onnx, ctranslate2):
        encoded, tokenizer = model.encode(clips, MIN_WINDOW_S), model.tokenizer("en")
        fits = [model._fit(encoded, tokenizer, tokenizer.encode(f" {text}")) for text in SENTENCES]
        results.append((model.decode(encoded, clips, "en")[0], fits, model.detect_language(encoded)))
    (ours, our_fits, our_language), (theirs, their_fits, their_language) = results
    assert words(ours.text) == words(theirs.text) == words(SENTENCES[0])
    assert ours.log_probability == pytest.approx(theirs.log_probability, abs=0.15)
    assert ours.no_speech_probability == pytest.approx(theirs.no_speech_probability, abs=0.03)
    assert our_fits == pytest.approx(their_fits, abs=0.3)  # int8
    assert our_language == their_language == "en"


def test_a_file_in_int8_has_the_same_weights_under_both_of_their_names(tmp_path):
    spec, weights = ctranslate2_specs.WhisperSpec(1, 1, 1, 1), np.random.default_rng(0).normal(size=(8, 4))
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights.astype(np.float32)
    for layer in spec.encoder, spec.decoder:
        visit_spec(layer, lambda owner, name, value: value is None and setattr(owner, name.split("/")[-1], OPTIONAL))
    ctranslate2_specs.LayerSpec.validate(spec)
    spec.optimize(quantization="int8")
    spec._serialize(str(tmp_path / "model.bin"))
    for name in ("embeddings", "projection"):
        assert Weights(tmp_path / "model.bin").read(f"decoder/{name}/weight") == pytest.approx(weights, abs=0.02)


def test_a_summary_of_the_padding_is_far_nearer_to_the_full_window_than_a_short_window_is(onnx):
    tokenizer, distances = onnx.tokenizer("fr"), np.zeros(2)
    for sentence in SENTENCES:
        clips = [speak(0.3, sentence, 0.3).astype(np.float32)]
        tokens = (*tokenizer.sot_sequence, tokenizer.timestamp_begin, *tokenizer.encode(f" {sentence}"))
        texts = [tokens[:length] for length in range(4, len(tokens))]
        windows = onnx.encode(clips, FULL_WINDOW_S), onnx.encode_quickly(clips), onnx.encode(clips, MIN_WINDOW_S)
        full, *others = (onnx.token_tree(each).following(texts) for each in windows)
        distances += [(np.exp(full) * (full - other)).sum() for other in others]
    assert distances[0] < distances[1] / 3


def test_the_summary_is_made_again_only_if_its_file_is_damaged_or_the_model_has_changed(tmp_path):
    model, made = tmp_path / "model.bin", []
    model.write_bytes(b"weights")

    def make():
        made.append(Padding(*(np.full((1, 1, 1, 1), len(made), kind) for kind in (np.float32, np.float32, np.uint8))))
        return made[-1], made[-1]

    def number():
        return int(cached_paddings(tmp_path / "cache", model, make)[1].keys.item())

    assert [number(), number()] == [0, 0]
    (stored,) = (tmp_path / "cache").iterdir()
    stored.write_bytes(stored.read_bytes()[:-30])
    assert [number(), number()] == [1, 1]
    os.utime(model, ns=(0, 0))
    assert [number(), number()] == [2, 2]
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()  # so that nothing can be stored
    assert [number(), number()] == [3, 4]


def hypothesis(text, log_probability, no_speech=0.05, **ending):
    return Hypothesis(text, log_probability, no_speech, hit_token_limit=False, **ending)


@pytest.mark.parametrize(
    ("full", "short", "is_noise"),
    [
        (("And this year! And this year!", -0.71), ("And this, and this, and this.", -1.08), True),  # a real sneeze
        (("Turn it off! Turn it off!", -0.3), ("Turn it off, turn it off.", -0.4), False),
        (("Turn on the zorblax.", -1.0), ("Turn on the sore blacks.", -1.1), False),
    ],
)
def test_a_text_that_repeats_itself_and_is_unsure_is_noise(full, short, is_noise):
    assert is_noise_after_all(hypothesis(*full), hypothesis(*short)) is is_noise


def test_speech_after_the_last_timestamp_is_decoded_too(models, monkeypatch):
    first, second = "The keeper climbed the long winding stairs every evening.", "Nobody ever came to read his book."
    clip, decode = speak(first, 4, second, 0.3).astype(np.float32), WhisperModel.decode

    def stops_early(model, encoded, clips, *arguments, **options):
        """Whisper does this to some windows of a long recording, and to none that a test could count on."""
        if len(clips[0]) < len(clip):
            return decode(model, encoded, clips, *arguments, **options)
        return [hypothesis(first, -0.2, closed_text=first, closed_at_s=len(speak(first, 3.5)) / RATE)]

    monkeypatch.setattr(WhisperModel, "decode", stops_early)
    (heard,) = WhisperEngine(WhisperConfig(models / "models/whisper/base", cache_dir=models / "cache")).transcribe(
        [clip], "en"
    )
    assert words(heard.text) == words(f"{first} {second}")
