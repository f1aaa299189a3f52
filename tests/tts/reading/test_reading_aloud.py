"""Written text through the real service and the real voice."""

import numpy as np
import soundfile

from support.command import STEADY_VOICE, nookvox
from support.speech import words
from support.voices import assert_same_sound, save_voice, unsliced


def test_whisper_hears_the_words_of_streamed_markdown(tts, asr):
    text = "## Weather 😀\n- **Wind**: 12 km/h\n- It is -4 °F, says [the garden](https://example.com/a_b)"
    with tts.client() as client:
        client.send("synthesize-start")
        for start in range(0, len(text), 3):
            client.send("synthesize-chunk", text=text[start : start + 3])
        client.send("synthesize-stop")
        audio = b"".join(event.payload or b"" for event in client.read_until("synthesize-stopped"))
    with asr.client() as client:
        heard = words(client.transcribe(audio, rate=22050))
    assert "kilometers per hour" in heard
    assert heard.endswith("degrees fahrenheit says the garden")
    assert not {"asterisk", "hash", "face", "slash", "example"} & set(heard.split())


def test_say_reads_in_the_voices_language_with_the_users_pronunciations(data_dir, tmp_path):
    voice = save_voice(tmp_path / "british.onnx", language={"code": "en_GB"})
    flags = ["--voice", voice, *STEADY_VOICE, "--device", "cpu", "--data-dir", data_dir]
    output = tmp_path / "said.wav"
    result = nookvox(
        "say", "**Siobhan** paid £5.20 on 1/2/2026.", "--pronunciations", "siobhan=shiv awn", "--output", output, *flags
    )
    assert result.returncode == 0, result.stderr
    expected = "shiv awn paid five pounds and twenty pence on the first of February twenty twenty-six."
    assert_same_sound(soundfile.read(output, dtype=np.float32)[0], unsliced(expected))
