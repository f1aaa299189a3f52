"""microWakeWord models, in the same folder as openWakeWord's."""

import json
import shutil

from nookvox.models.wake_words import bundled_folder, package_folder
from support.command import Service
from support.speech import speak

MICRO = package_folder("pymicro_wakeword", "wake") / "models"


def detections(service, names, audio):
    with service.client() as client:
        client.send("detect", names=names)
        client.send_audio(audio)
        client.send("ping")
        events = [event for event in client.read_until("pong") if event.type in ("detection", "error")]
        return [event.data.get("name") or event.data["text"] for event in events]


def test_both_families_load_from_one_folder_and_a_broken_model_is_named(models, tmp_path):
    manifest = json.loads((MICRO / "okay_nabu.json").read_text())
    for name, size in (("small_nabu", None), ("cut", 9000)):
        text = json.dumps(manifest | {"model": f"https://example.invalid/{name}.tflite"}, indent=1)
        (tmp_path / f"{name}.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
        (tmp_path / f"{name}.tflite").write_bytes((MICRO / "okay_nabu.tflite").read_bytes()[:size])
    shutil.copy(MICRO / "alexa.tflite", tmp_path / "no_manifest.tflite")
    (tmp_path / "comma.json").write_text(text.replace('"2024.7.0"', '"2024.7.0",'))
    (tmp_path / "emptied.json").touch()
    for name in ("comma", "emptied"):
        shutil.copy(MICRO / "okay_nabu.tflite", tmp_path / f"{name}.tflite")
    shutil.copy(bundled_folder() / "hey_jarvis.tflite", tmp_path / "butler.tflite")
    audio = speak(2, "Okay Nabu.", 1, "Hey Jarvis.", 1, "Turn on the lamp.")

    with Service("wake", "--custom-model-dir", tmp_path) as service:
        with service.client() as client:
            phrases = {model.name: model.phrase for model in client.describe().wake[0].models}
        assert phrases["small_nabu"] == "Okay Nabu"
        assert detections(service, ["small_nabu", "butler"], audio) == ["small_nabu", "butler"]
        assert "cut.tflite: it is damaged or cut short" in detections(service, ["cut"], audio[:1280])[0]
        assert ".json manifest" in detections(service, ["no_manifest"], audio[:1280])[0]
        assert "comma.json: line 22 has a comma after the last" in detections(service, ["comma"], audio[:1280])[0]
        assert "emptied.json: it is empty" in detections(service, ["emptied"], audio[:1280])[0]
