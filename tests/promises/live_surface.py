"""The facts about running roles: Wyoming, zeroconf, the control socket, events, hooks and HTTP."""

import json
import re
import shlex
import socket
import threading
from contextlib import suppress

from prometheus_client.parser import text_string_to_metric_families
from wyoming.event import read_event

from promises.facts import shape
from promises.running import PORTS, Running
from rig.waiting import wait_until
from support.command import data_dir_with_models
from support.speech import save, speak, words

HOOKS = (
    *("startup", "connected", "disconnected", "detect", "detection", "streaming-start", "streaming-stop", "error"),
    *("stt-start", "stt-stop", "transcript", "synthesize", "tts-start", "tts-stop", "tts-played"),
    *("timer-started", "timer-updated", "timer-cancelled", "timer-finished"),
)
HOME_FILE = """
areas: [Kitchen, [Living Room, Lounge]]
floors: [Upstairs]
entities:
  - { name: Bed Light, domain: light, aliases: [ReadingLight], area: Kitchen }
  - { name: Side Gate, domain: cover, device_class: gate }
"""
PUBLIC_HEALTH = ("healthy", "detail", "restarts")
PRIVATE_FIELDS = ("score", "unrepaired")  # they serve only the page
AUDIO_FORMATS = ("mp3", "opus", "aac", "flac", "wav", "pcm")
TEXT_FORMATS = ("json", "text", "verbose_json", "srt", "vtt")


def observe(installation, host, folder):
    """The facts, by subject."""
    (folder / "home.yaml").write_text(HOME_FILE)
    (hooks := folder / "hooks").mkdir()
    flags = ["--model", "base", "--home", folder / "home.yaml", "--event-uri", f"unix://{folder}/events"]
    for name in HOOKS:
        flags += [f"--{name}-command", shlex.join(["sh", "-c", 'echo "$(cat)" >>"$0"', str(hooks / name)])]
    with (
        _EventService(folder / "events") as event_service,
        Running(installation, host, data_dir_with_models(folder / "data"), PORTS, *flags) as running,
    ):
        return {
            "satellite": set(_satellite(running, hooks, event_service)),
            "wyoming": {*_wyoming(running), *_zeroconf(running)},
            "http": set(_http(running, save(folder / "hello.wav", speak("Hello there.")).read_bytes())),
        }


class _EventService:
    """A Wyoming service for --event-uri, which keeps what it is sent."""

    def __init__(self, path):
        self.events = []
        self._listener = socket.create_server(str(path), family=socket.AF_UNIX)
        threading.Thread(target=self._serve, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)

    def _serve(self):
        with suppress(OSError), self._listener.accept()[0] as connection, connection.makefile("rb") as file:
            while event := read_event(file):
                self.events.append(event)


def _cause_every_event(running):
    """A whole turn without Home Assistant; then, with it, a turn that fails and the life of two timers."""
    control = running.control
    running.say(0.5, "Okay Nabu.", 0.5, "What time is it?")
    control.wait_for("played")
    with running.connect_as_home_assistant() as home_assistant:
        control.ask("trigger")
        running.say("Turn on the kitchen light.")
        home_assistant.read_until("run-pipeline")
        home_assistant.send("transcribe", language="en")
        home_assistant.send("voice-started")
        home_assistant.send("voice-stopped")
        control.wait_for("voice-stopped", count=2)
        home_assistant.send("error", text="Speech-to-text failed", code="stt-stream-failed")
        control.wait_for("error")
        for name in ("tea", "eggs"):
            home_assistant.send("timer-started", id=f"{name}-id", total_seconds=600, name=name, start_minutes=10)
        home_assistant.send("timer-updated", id="tea-id", total_seconds=900, is_active=True)
        control.wait_for("timer-updated")
        state = json.loads(running.ctl("state"))
        home_assistant.send("timer-cancelled", id="tea-id")
        home_assistant.send("timer-finished", id="eggs-id")
        control.wait_for("timer-finished")
        wait_until(lambda: control.ask("state")["phase"] == "ringing", "the timer to ring")
        control.ask("stop")
    control.wait_for("satellite-disconnected")
    return state


def _satellite(running, hooks, event_service):
    control = running.control
    yield from shape("ctl state", _cause_every_event(running))
    for command, fields in {"mute": {}, "unmute": {}, "volume": {"percent": 40}, "no-such-command": {}}.items():
        yield from shape(f"the control socket's answer to {command}", control.ask(command, **fields))
    yield f"ctl volume prints {running.ctl('volume').strip()}"

    def last_event():
        return any(event.type == "satellite-disconnected" for event in event_service.events)

    def inputs():
        texts = {name: (hooks / name).read_text() for name in HOOKS if (hooks / name).exists()}
        return len(texts) == len(HOOKS) and all(texts.values()) and texts

    wait_until(last_event, "the event service to be told everything")
    for event in event_service.events:
        if event.type != "state":  # documented for the control socket only
            yield from shape(f"--event-uri gets {event.type}", event.data)
    for event in control.events:
        yield from shape(f"ctl events prints {event['type']}", event)
        if event["type"] == "state":
            yield f"a phase is called {event['phase']}"
    for name, text in wait_until(inputs, f"every hook to leave its file in {hooks}").items():
        yield f"--{name}-command runs"
        for line in filter(None, text.splitlines()):
            yield from _hook_input(f"--{name}-command gets", line, control.events)


def _hook_input(subject, line, events):
    """A hook gets JSON, or else the text of some event's field."""
    if line.startswith("{"):
        yield from shape(f"{subject} JSON", json.loads(line))
    for event in events:
        yield from (f"{subject} the {key} of {event['type']}" for key, value in event.items() if value == line)


def _wyoming(running):
    def answers(subject, events):
        for event in events:
            data = {key: value for key, value in event.data.items() if key not in PRIVATE_FIELDS}
            yield from shape(f"{subject} gives {event.type}", data)

    for role in ("wake", "asr", "tts", "satellite"):
        with running.client(role) as client:
            client.send("describe")
            info = client.read().data
            yield from shape(f"{role} gives info .nookvox", {key: info["nookvox"][key] for key in PUBLIC_HEALTH})
            if role != "satellite":
                yield f"{role} calls itself {info[role][0]['name']}"
            if role == "wake":
                yield from (f"wake offers {model['name']}" for model in info["wake"][0]["models"])
            client.send("ping", text="hello")
            yield from answers(role, [client.read()])
    with running.client("wake") as client:
        for speech in (speak(0.5, "Hey Jarvis.", 1), speak(0.5)):
            client.send("detect", names=["hey_jarvis"])
            client.send_audio(speech)
            yield from answers("wake", [client.read()])
    with running.client("asr") as client:
        client.send("transcribe", language="en")
        client.send_audio(speak("Turn on the reading light."))
        events = [client.read(partials=True)]
        while events[-1].type not in ("transcript-stop", "error"):
            events.append(client.read(partials=True))
        yield from answers("asr", events)
        yield f"with the home file, asr hears: {words(events[-2].data['text'])}"
        client.send("transcribe", language="klingon")
        yield from answers("asr", [client.read()])
    with running.client("tts") as client:
        client.send("synthesize", text="Done.")
        yield from answers("tts", client.read_until("audio-stop"))
        client.send("synthesize-start")
        client.send("synthesize-chunk", text="Done.")
        client.send("synthesize-stop")
        yield from answers("tts, for streamed text,", client.read_until("synthesize-stopped"))


def _zeroconf(running):
    services = running.discover()
    yield from shape("discover --json", services)
    for service in services:
        yield f"{re.sub('-[0-9a-f]{8}-', '-ID-', service['name'])} is advertised, with {service['kinds'][0]}"


def _http(running, wav):
    def answer(subject, path, body=None, headers=None):
        response = running.fetch(path, body, headers)
        subject, kind = f"{'POST' if body else 'GET'} {path}{subject}", response.headers.get_content_type()
        yield f"{subject} gives {response.status} {kind}"
        if kind == "application/json":
            yield from shape(subject, response.json)
        if kind == "text/event-stream":
            for event in map(json.loads, re.findall(rb"(?m)^data: (.*)", response.body)):
                yield from shape(f"{subject} sends {event['type']}", event)

    def transcription(**fields):
        parts = [(f'name="{name}"', value.encode()) for name, value in fields.items()]
        parts.append(('name="file"; filename="hello.wav"', wav))
        form = b"".join(
            b"--part\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n" % (n.encode(), v) for n, v in parts
        )
        headers = {"Content-Type": "multipart/form-data; boundary=part"}
        return answer(_with(fields), "/v1/audio/transcriptions", form + b"--part--\r\n", headers)

    def speech(path, **fields):
        return answer(_with(fields), path, {"input": "Done.", **fields})

    for path in ("/", "/healthz", "/v1/models"):
        yield from answer("", path)
    for name in TEXT_FORMATS:
        yield from transcription(model="whisper-1", language="en", response_format=name)
    yield from transcription(language="en", stream="true")
    yield from transcription(model="no-such-model")
    for name in AUDIO_FORMATS:
        yield from speech("/v1/audio/speech", response_format=name)
    yield from speech("/v1/audio/speech", model="tts-1", voice="alloy", speed=1.5, language="en")
    yield from speech("/v1/audio/speech", stream_format="sse")
    yield from speech("/v1/audio/speech", speed=9)
    yield from speech("/v1/audio/speech", voice="no-such-voice")
    yield from speech("/tts")
    yield from answer("", "/metrics")
    for family in text_string_to_metric_families(running.fetch("/metrics").body.decode()):
        for sample in (sample for sample in family.samples if not sample.name.endswith("_created")):
            yield f"the metric {sample.name} is a {family.type}"
            yield from (f"the metric {sample.name} has the label {label}" for label in sample.labels)


def _with(fields):
    return "".join(f" {name}={value}" for name, value in fields.items())
