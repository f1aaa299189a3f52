"""A user's own NAME.onnx.json, as it is saved and as it is damaged."""

import json

import pytest
from piper import PiperConfig, PiperVoice

from nookvox.core.errors import ModelError
from nookvox.core.settings.loader import load_settings
from nookvox.models.piper_config import BUILT_IN_TYPES, read_config, why_silent
from nookvox.models.piper_voices import PiperVoices, catalogue, find_voice, own_voice

CONFIG = {
    "dataset": "another name",
    "audio": {"sample_rate": 22050},
    "espeak": {"voice": "fr"},
    "language": {"code": "fr_FR"},
    "num_symbols": 256,
    "num_speakers": 2,
    "speaker_id_map": {"Zoé": 1, "Anne": 0},
    "phoneme_id_map": {"é": [1]},
}
TEXT = json.dumps(CONFIG, indent=2, ensure_ascii=False)


def read(folder, content):
    (folder / "ma voix.onnx").touch()
    if content is not None:
        (folder / "ma voix.onnx.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    return own_voice(folder / "ma voix.onnx")


@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), json.dumps(CONFIG)], ids=range(4))
def test_the_same_voice_however_it_was_saved(tmp_path, text):
    voice = read(tmp_path, text)
    assert (voice.name, voice.language, voice.speakers) == ("ma voix", "fr_FR", ("Anne", "Zoé"))


@pytest.mark.parametrize("language", [None, {}, {"family": "fr"}])
def test_without_a_language_code_espeak_gives_it(tmp_path, language):
    assert read(tmp_path, json.dumps(CONFIG | {"language": language})).language == "fr"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("", "is empty"),
        (TEXT[:100], "Invalid JSON"),
        (TEXT.encode("utf-16"), "not UTF-8"),
        (TEXT.replace("sample_rate", "rate"), "sample_rate"),
        # Piper reads the file too, and takes no text for a number.
        (TEXT.replace("22050", '"22050"'), "sample_rate"),
        (TEXT.replace(": 2,", ": 2000000,"), "num_speakers"),
    ],
    ids=range(7),
)
def test_a_bad_config_is_named(tmp_path, content, cause):
    with pytest.raises(ModelError, match=rf'voice "ma voix": .*ma voix\.onnx\.json.*{cause}'):
        read(tmp_path, content)


def test_every_catalogue_voice_is_found_by_its_name_and_has_both_files():
    for name, voice in catalogue().items():
        assert find_voice(name.upper(), {}) is voice
        assert {file.path.rpartition("/")[2] for file in voice.downloads} == {f"{name}.onnx", f"{name}.onnx.json"}


@pytest.mark.parametrize(
    ("written", "meant"), [("PhonemeType.ESPEAK", "espeak"), ("PhonemeType.TEXT", "text"), (None, "espeak")]
)
def test_other_spellings_of_the_phoneme_type(tmp_path, written, meant):
    voice = read(tmp_path, json.dumps(CONFIG | {"phoneme_type": written}))
    assert PiperConfig.from_dict(read_config(voice.own_file)).phoneme_type == meant


@pytest.mark.parametrize("kind", BUILT_IN_TYPES)
def test_piper_needs_nothing_more_for_the_built_in_phoneme_types(kind):
    config = PiperConfig.from_dict(CONFIG | {"phoneme_type": kind, "espeak": {"voice": "he"}})
    assert PiperVoice(None, config).phonemize("שלום")[0]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("ja_JP-hi_fi_captain-medium", r"piper-tts\[ja\]"),
        ("th_TH-tsync2-medium", r"piper-tts\[th\]"),
        ("lt_LT-ingute-medium", 'phoneme type "lithuanian"'),
        ("lt_LT-reginute1-medium", 'phoneme type "lithuanian"'),
        ("zh_CN-chaowen-medium", "Choose zh_CN-huayan-medium"),
        ("zh_CN-xiao_ya-medium", "Choose zh_CN-huayan-medium"),
    ],
)
def test_a_published_voice_that_cannot_speak_is_not_offered_and_says_why(name, advice):
    voices = PiperVoices(load_settings())
    assert name not in [each.name for each in (*voices.voices(), *voices.published())]
    for use in (voices.find, voices.ensure):
        with pytest.raises(ModelError, match=f'voice "{name}" cannot speak: .*{advice}'):
            use(name)


def test_an_own_voice_that_cannot_speak_is_not_called_damaged(tmp_path):
    with pytest.raises(ModelError, match=r'"ma voix" cannot speak: .*phoneme type "morse". Choose fr_FR-'):
        read(tmp_path, json.dumps(CONFIG | {"phoneme_type": "morse"}))


def test_a_voice_can_speak_once_its_extra_is_installed(tmp_path, monkeypatch):
    assert why_silent("japanese")
    (tmp_path / "pyopenjtalk.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert why_silent("japanese") is None
