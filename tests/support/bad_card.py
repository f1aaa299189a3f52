"""A data folder with one of each stored file, the ways in which an SD card damages them, and nookvox on top of it."""

import json
import random
import shlex
import shutil
import urllib.request
from contextlib import ExitStack, closing, suppress

from hardware import machines
from promises.installation import RELEASES
from rig.network import Network
from rig.tools import MODELS
from rig.waiting import wait_until
from support.client import Client
from support.command import NOOKVOX, VOICE
from support.esphome_client import KEY
from support.scripted_room import PipedMicrophone
from support.speech import speak, words
from support.trained import MODEL
from support.web import fetch

MEMORY, KEY_FILE = "satellite/10700/memory.json", "satellite/10700/esphome.json"
WITH_SPARE = [MEMORY, KEY_FILE, "identity.json"]
SET_ASIDE = [*WITH_SPARE, "web.json", "home.json", "speed.json", "choices.json"]
MANIFESTS = ["models/whisper/tiny/manifest.json", f"models/piper/{VOICE}/manifest.json", "builds/cuda/build.json"]
WORDS = ["wake-words/mine.tflite", "wake-words/server/theirs.tflite", "wake-words/home-assistant/butler.tflite"]
CACHES = ["cache/wake-front-end-*", "cache/whisper-padding-*"]
MODEL_FILES = [
    *(f"models/whisper/tiny/{name}" for name in ("model.bin", "tokenizer.json", "config.json")),
    *(f"models/piper/{VOICE}/{VOICE}.{kind}" for kind in ("onnx", "onnx.json")),
]


def _garbled(content):
    """A run of random bytes in the middle, as one bad sector leaves."""
    start, length = len(content) // 3, min(512, len(content) // 3)
    return content[:start] + random.Random(0).randbytes(length) + content[start + length :]


DAMAGES = {"emptied": lambda _: b"", "truncated": lambda content: content[: len(content) // 2], "garbled": _garbled}


def furnish(folder):
    """Make a data folder as a release left it, with what later ones add. The models' files are links."""
    shutil.copytree(RELEASES[0] / "data", folder, ignore=shutil.ignore_patterns("models"))
    for model in ("models/whisper/tiny", f"models/piper/{VOICE}"):
        (folder / model).mkdir(parents=True)
        for file in (MODELS / model).iterdir():
            (folder / model / file.name).symlink_to(file)
    (folder / KEY_FILE).write_text(json.dumps({"version": 1, "key": KEY}))
    (folder / "choices.json").write_text(json.dumps({"version": 1, "roles": {"tts": {"name": VOICE}}}))
    for word in WORDS:
        (folder / word).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(MODEL, folder / word)
    with Kitchen(folder) as kitchen:  # for the caches and the spare copies
        kitchen.wait_until_it_works()
    return folder


def copied(furnished, folder):
    return shutil.copytree(furnished, folder, symlinks=True, ignore=shutil.ignore_patterns("control", "web"))


def damage(folder, pattern, how):
    """Replace the file, and return its new content. The file that a link points to stays whole."""
    (path,) = folder.glob(pattern)
    content = DAMAGES[how](path.read_bytes())
    path.unlink()
    path.write_bytes(content)
    return content


class Kitchen(ExitStack):
    """`nookvox run` on a Pi 4 with no way out. `mount` is a shell command that it alone sees the effect of."""

    def __init__(self, data_dir, mount=None):
        super().__init__()
        self.data_dir = data_dir
        self.host = self.enter_context(Network()).add_host("kitchen")
        (pipe := data_dir.parent / "microphone").unlink(missing_ok=True)
        self.microphone = self.enter_context(closing(PipedMicrophone(pipe)))
        argv = [NOOKVOX, "run", "--data-dir", data_dir, "--cpu-threads", "1", "--device", "cpu", "--duck-volume", "1"]
        argv += ["--mic-command", self.microphone.command, "--snd-command", "sh -c 'cat >/dev/null'"]
        if mount:
            argv = ["unshare", "--mount", "sh", "-ec", f"{mount}; exec {shlex.join(map(str, argv))}"]
        # Home Assistant is away, so the home's names can only come from home.json.
        address = json.loads((RELEASES[0] / "data/home.json").read_text())["address"]
        env = {"NOOKVOX_ASR__HASS_API": address, "NOOKVOX_ASR__HASS_TOKEN": "any"}
        self.process = self.host.start(argv, env=env | machines.described(machines.PI_4, data_dir.parent))
        self.callback(self._check_end)
        self.process.wait_for_log("Listening on", 120)

    def fetch(self, path, body=None):
        return self.host.call(fetch, ("127.0.0.1", 10800), path, body)

    def command(self, command, **fields):
        return self.fetch("/page/satellite", {"command": command, **fields}).json

    @property
    def roles(self):
        return self.fetch("/healthz").json["roles"]

    def wait_until_it_works(self):
        """All three engines do their work. The satellite has no Home Assistant, which it soon counts as a problem."""

        def works():
            with suppress(OSError):
                return [self.roles[role] for role in ("wake", "asr", "tts")] == ["ok"] * 3

        wait_until(works, "the services to work", 60)
        with self.host.call(Client, 10300) as client:
            assert "morning" in words(client.transcribe(speak(0.2, "Good morning.", 0.2)))

    def page_problems(self):
        with self.host.call(urllib.request.urlopen, "http://127.0.0.1:10800/page/live", timeout=30) as stream:
            messages = (json.loads(line.removeprefix(b"data: ")) for line in stream if line.strip())
            problems = next(message for message in messages if message["type"] == "services")["problems"]
        return " ".join(problem["cause"] for problem in problems)

    def _check_end(self):
        assert self.process.running
        assert self.process.stop() == 0
        assert "Traceback" not in self.process.log
