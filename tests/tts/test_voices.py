"""Custom voices, and catalogue voices on demand."""

import numpy as np
import onnx
import pytest

from nookvox.models.piper_voices import REPOSITORY, catalogue
from nookvox.models.store import StoredModel
from nookvox.tts.engines.piper.graph import split
from support import voices
from support.command import STEADY_VOICE, VOICE, Service, nookvox
from support.health import health_of
from support.hub import Hub
from support.speech import VOICE_FILE
from support.voices import assert_same_sound, save_voice, unsliced

SENTENCE = "The kettle in the kitchen is hot."


@pytest.fixture(scope="module")
def folder(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own") / "voices"
    folder.mkdir()
    return folder


@pytest.fixture(scope="module")
def hub(models):
    with Hub() as hub:
        paths = [file.path for file in catalogue()[VOICE].downloads]
        hub.repositories[REPOSITORY] = {path: VOICE_FILE.with_name(path.split("/")[-1]).read_bytes() for path in paths}
        yield hub


@pytest.fixture(scope="module")
def service(folder, hub):
    """Its default is a file with two speakers, whose config gives another name."""
    speakers = {"num_speakers": 2, "speaker_id_map": {"Linda": 0, "Zoé": 1}}
    voice = save_voice(folder.with_name("voix à deux.onnx"), voices.two_speakers, **speakers)
    flags = ["--voice", voice, *STEADY_VOICE, "--device", "cpu"]
    with Service("tts", *flags, data_dir=folder.parent, env=hub.env) as service:
        yield service


def spoken(service, text=SENTENCE, **voice):
    with service.client() as client:
        return client.synthesize(text, **voice)[0]


def refusal(service, **voice):
    with service.client() as client:
        client.send("synthesize", text=SENTENCE, voice=voice)
        return client.read().data["text"]


def test_speakers_by_name_and_by_number(service):
    with service.client() as client:
        voice = client.describe().tts[0].voices[0]
    assert (voice.name, [speaker.name for speaker in voice.speakers]) == ("voix à deux", ["Linda", "Zoé"])
    first, second = spoken(service), spoken(service, name=voice.name, speaker="zoé")
    assert_same_sound(first, unsliced(SENTENCE))
    assert np.abs(first - second).max() > 0.05
    assert np.array_equal(spoken(service, speaker=1), second)
    assert "one of: Linda, Zoé" in refusal(service, speaker="2")


def test_a_voice_with_speakers_is_rendered_in_slices_too(service, folder):
    parts = split(onnx.load(folder.with_name("voix à deux.onnx")))
    inputs = [onnx.load_from_string(stage.model).graph.input for stage in parts.stages]
    assert [any(tensor.name.startswith("cond") for tensor in each) for each in inputs] == [True] * 5 + [False]


@pytest.mark.parametrize("change", [voices.no_cuts, voices.misleading_cuts])
def test_a_graph_that_cannot_be_cut_is_advertised_and_speaks_whole(service, folder, change):
    name = save_voice(folder / f"{change.__name__}.onnx", change).stem
    with service.client() as client:
        assert name in [voice.name for voice in client.describe().tts[0].voices]
    assert_same_sound(spoken(service, name=name), unsliced(SENTENCE))


def test_a_catalogue_voice_is_fetched_on_demand_and_once_in_place_of_a_damaged_copy(service, folder, hub):
    config = folder.parent / "models" / "piper" / VOICE / f"{VOICE}.onnx.json"

    def earlier_download(new, _scratch):
        (new / config.name).write_text("{}")
        return "a test"

    StoredModel(folder.parent, "piper", VOICE).ensure(earlier_download)
    config.write_text("")
    assert_same_sound(spoken(service, name=VOICE), unsliced(SENTENCE))
    assert config.read_bytes() == VOICE_FILE.with_name(config.name).read_bytes()
    assert len(spoken(service, "Hello.", name=VOICE))
    assert hub.downloads(config.name) == 1


def test_a_voice_that_cannot_be_fetched_is_an_error_for_that_client_alone(service):
    assert "HTTP 404" in refusal(service, language="de-DE")
    assert len(spoken(service))


def test_the_cause_of_a_refused_voice_is_kept_until_a_client_asks_for_one_that_works(service):
    cause = refusal(service, name="en_US-amy-low")
    assert cause.startswith('voice "en_US-amy-low" cannot be downloaded')
    spoken(service)  # as the doctor does, which names none
    assert (health_of(service)["healthy"], health_of(service)["refused_voice"]["cause"]) == (True, cause)
    spoken(service, name="voix à deux")
    assert not health_of(service).get("refused_voice")


def test_a_language_gets_only_a_voice_that_can_speak(service, hub):
    assert "HTTP 404" in refusal(service, language="zh-CN")
    assert "zh_CN-huayan-medium" in hub.requests[-1][1]
    before = list(hub.requests)
    assert 'no voice speaks "ja"' in refusal(service, language="ja")
    assert "cannot speak" in refusal(service, name="zh_CN-chaowen-medium")
    assert hub.requests == before


def test_a_config_with_the_name_of_pythons_enum_as_its_phoneme_type_speaks(service, folder):
    name = save_voice(folder / "enum.onnx", phoneme_type="PhonemeType.ESPEAK").stem
    assert_same_sound(spoken(service, name=name), unsliced(SENTENCE))


def test_a_voice_that_reads_letters_says_capitals_and_numbers(service, folder):
    letters = {symbol: ids for symbol, ids in voices.voice_config()["phoneme_id_map"].items() if not symbol.isupper()}
    name = save_voice(folder / "letters.onnx", phoneme_type="text", phoneme_id_map=letters).stem
    assert_same_sound(spoken(service, "Room 21", name=name), spoken(service, "room twenty-one", name=name))


def test_a_name_from_a_client_is_never_a_path_or_a_download(service, hub):
    before = list(hub.requests)
    for name in (str(VOICE_FILE), str(VOICE_FILE.with_suffix("")), "../voix à deux", "someone/voice", "*"):
        assert "no voice is called" in refusal(service, name=name)
    assert hub.requests == before


@pytest.mark.parametrize(("value", "cause"), [(0, "it is silent"), (np.nan, "not numbers")])
def test_the_self_test_refuses_a_voice_that_makes_no_sound(service, folder, value, cause):
    assert cause in refusal(service, name=voices.save_constant_voice(folder / f"flat-{value}.onnx", value).stem)


def test_a_voice_with_a_bad_config_is_not_advertised(service, folder):
    save_voice(folder / "empty.onnx").with_suffix(".onnx.json").write_text("")
    with service.client() as client:
        assert "empty" not in [voice.name for voice in client.describe().tts[0].voices]
    assert "empty.onnx.json is empty" in refusal(service, name="empty")


@pytest.mark.parametrize("suffix", [".onnx", ".onnx.json"])
def test_a_damaged_own_voice_stops_the_start_and_is_left_alone(models, tmp_path, suffix):
    voice = save_voice(tmp_path / "mine.onnx")
    damaged = voice.with_suffix(suffix)
    content = damaged.read_bytes()[:2000]
    damaged.unlink()
    damaged.write_bytes(content)
    result = nookvox("tts", "--uri", "127.0.0.1:0", "--no-zeroconf", "--voice", voice)
    assert result.returncode == 1
    assert str(damaged) in result.stderr.splitlines()[-1]
    assert damaged.read_bytes() == content
