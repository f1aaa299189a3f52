"""The Whisper engine's own rules, and its second decoder against CTranslate2's."""

import ctranslate2
import numpy as np
import pytest

from nookvox.asr.engines.whisper.confidence import Hypothesis, is_noise_after_all
from nookvox.asr.engines.whisper.config import WhisperConfig
from nookvox.asr.engines.whisper.engine import WhisperEngine
from nookvox.asr.engines.whisper.model import WhisperModel, on_cpu
from nookvox.asr.engines.whisper.token_tree import PromptedDecoder, StepDecoder, TokenTree
from nookvox.asr.guided.search import text_scores
from support.speech import RATE, speak, words


def test_the_steerable_decoder_scores_texts_as_ctranslate2_does(models):
    folder, clip = models / "models/whisper/tiny", speak("Turn on the kitchen light.")
    model, steps = WhisperModel(WhisperConfig(folder, compute_type="float32")), StepDecoder(folder / "model.bin", 1)
    encoded, tokenizer = model.encode([clip], 8), model.tokenizer("en")
    texts = [tuple(tokenizer.encode(f" Turn {end}")) for end in ("on the kitchen light.", "off the kitchen light.")]
    prompt = [*tokenizer.sot_sequence, tokenizer.no_timestamps]
    decoder = PromptedDecoder(TokenTree(steps, steps.audio(on_cpu(encoded))), prompt, tokenizer.eot)
    ours = np.subtract(text_scores(decoder, texts), [end for _, end in decoder.following(texts)])
    reference = ctranslate2.models.Whisper(str(folder), compute_type="float32")
    aligned = [reference.align(encoded, tokenizer.sot_sequence, [list(text)], 16)[0] for text in texts]
    assert ours == pytest.approx([np.log(each.text_token_probs).sum() for each in aligned], rel=0.1)  # int8
    assert ours[0] > ours[1] + 3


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
    (heard,) = WhisperEngine(WhisperConfig(models / "models/whisper/base")).transcribe([clip], "en")
    assert words(heard.text) == words(f"{first} {second}")
