"""Our scores against those of the two libraries that run the same models."""

import numpy as np
import onnx
import pytest
from openwakeword.model import Model
from pyopen_wakeword import OpenWakeWord, OpenWakeWordFeatures

from nookvox.models.wake_words import bundled_folder, package_folder
from nookvox.wake.contract import STEP_SAMPLES
from nookvox.wake.engines.openwakeword.config import OpenWakeWordConfig
from nookvox.wake.engines.openwakeword.engine import OpenWakeWordEngine
from nookvox.wake.engines.openwakeword.features import CONTEXT_SAMPLES
from support.client import pcm
from support.speech import speak

pytestmark = pytest.mark.filterwarnings("ignore:Specified provider")

PACKAGE = package_folder("openwakeword", "openwakeword") / "resources" / "models"
ONNX_WORDS = [str(PACKAGE / f"{name}_v0.1.onnx") for name in ("hey_jarvis", "alexa")]
SETTLING_STEPS = 30  # the libraries start from other contents of their buffers


@pytest.fixture(scope="module")
def steps(models):
    """16-bit values, a row for each step."""
    audio = speak(2.5, "Hey Jarvis.", 0.7, "Alexa.", 0.7, "What a nice day.", "Okay Nabu.", 0.7)
    audio = audio + np.random.default_rng(0).normal(0, 0.001, len(audio))
    return np.frombuffer(pcm(audio[: len(audio) - len(audio) % STEP_SAMPLES]), "<i2").reshape(-1, STEP_SAMPLES)


def engine(models, name="streaming"):
    return OpenWakeWordEngine(OpenWakeWordConfig(name, (), bundled_folder(), models / "cache"))


def ours(engine, steps, words, stream=0):
    return np.array(engine.score(stream, (steps / 32768).astype(np.float32).tobytes(), words))


def theirs(steps, **options):
    model = Model(ONNX_WORDS, **options)
    return np.array([list(model.predict(step).values()) for step in steps])


def assert_same_scores(got, expected):
    assert (expected.max(axis=0) > 0.5).all()
    np.testing.assert_allclose(got[SETTLING_STEPS:], expected[SETTLING_STEPS:], atol=1e-3)


def test_scores_equal_the_package_with_the_later_embedding_model(models, steps, tmp_path):
    """Release 0.4.0 has a Relu after the first convolution. The later model, which we use, differs only in that."""
    model = onnx.load(PACKAGE / "embedding_model.onnx")
    (relu,) = [node for node in model.graph.node if node.op_type == "Relu"]
    next(node for node in model.graph.node if node.input[0] == relu.output[0]).input[0] = relu.input[0]
    model.graph.node.remove(relu)
    onnx.save(model, tmp_path / "later.onnx")
    expected = theirs(steps, embedding_onnx_model_path=str(tmp_path / "later.onnx"))
    assert_same_scores(ours(engine(models), steps, ONNX_WORDS), expected)


def test_the_unchanged_package_scores_as_its_engine_does_and_detects_what_ours_does(models, steps):
    expected = theirs(steps)
    assert_same_scores(ours(engine(models, "openwakeword"), steps, ONNX_WORDS), expected)
    for got, reference in zip(ours(engine(models), steps, ONNX_WORDS).T, expected.T, strict=True):
        got, reference = (np.flatnonzero(scores[SETTLING_STEPS:] >= 0.5) for scores in (got, reference))
        assert abs(got[0] - reference[0]) <= 2
        assert abs(got[-1] - reference[-1]) <= 3


def test_scores_equal_pyopen_wakeword_on_aligned_audio(models, steps):
    word = bundled_folder() / "okay_nabu.tflite"
    features, detector = OpenWakeWordFeatures.from_builtin(), OpenWakeWord.from_model(word)
    expected = []
    # Its steps begin where our context does, and its embeddings leave 4 frames of 160 samples for the next step.
    lead = np.zeros(CONTEXT_SAMPLES + 4 * 160, np.int16)
    for chunk in (lead, *steps, 0 * steps[0]):
        embeddings = features.process_streaming(chunk.tobytes())
        expected += [score for embedding in embeddings for score in detector.process_streaming(embedding)]
    assert_same_scores(ours(engine(models), steps, [str(word)]), np.array(expected[-len(steps) :])[:, None])


@pytest.mark.parametrize("name", ["streaming", "openwakeword"])
def test_streams_do_not_disturb_each_other(models, steps, name):
    shared, words = engine(models, name), [ONNX_WORDS[0], str(bundled_folder() / "hey_jarvis.tflite")]
    steps, mixed = steps[SETTLING_STEPS : SETTLING_STEPS + 20], []
    for step, other in zip(steps, steps[::-1], strict=True):
        mixed.extend(ours(shared, step, words, stream=1))
        ours(shared, other, words, stream=2)
    assert np.allclose(mixed, ours(shared, steps, words, stream=3), atol=1e-4)  # in one block, it rounds otherwise


def test_a_damaged_cache_is_made_again(steps, tmp_path):
    expected = ours(engine(tmp_path), steps[:3], ONNX_WORDS)
    (cached,) = (tmp_path / "cache").iterdir()
    cached.write_bytes(cached.read_bytes()[:1000])
    assert np.array_equal(ours(engine(tmp_path), steps[:3], ONNX_WORDS), expected)
