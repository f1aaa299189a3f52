"""Runs one whole turn, with a recording in place of the microphone and a file in place of the speaker."""

import asyncio
import tempfile
import time
from pathlib import Path

import numpy as np

from nookvox.core.audio.files import read_audio, write_wav
from nookvox.core.audio.pcm import NO_SAMPLES, SPEECH_RATE_HZ, Samples, resample, to_samples
from nookvox.core.audio.speech import FRAME_S, SpeechTracker
from nookvox.core.errors import NookvoxError, SoundError
from nookvox.core.settings.schema import DEFAULT_VOICE, SatelliteSettings, Settings
from nookvox.core.wyoming import client
from nookvox.core.wyoming.server import Server
from nookvox.core.wyoming.wire import connect
from nookvox.demo.devices import RecordedMicrophone, RecordingSpeaker
from nookvox.hosting.services import build_servers, hosted, needs_extra
from nookvox.models.wake_words import installed_words, phrase_of

with needs_extra("all"):
    from nookvox.core.audio.vad import VoiceDetector
    from nookvox.satellite.service import SatelliteService
    from nookvox.satellite.turn import events
    from nookvox.satellite.turn.machine import Phase, Transition

QUESTION = "What time is it?"
MAX_INPUT_S = 60
PATIENCE_S = 2  # for a wake word at the recording's very end


class _Observer:
    """Prints the turn as it goes, and notes when each kind of event first came."""

    def __init__(self) -> None:
        self.times: dict[type, float] = {}
        self.failure: str | None = None
        self.over = asyncio.Event()

    def note(self, step: Transition) -> None:
        event = step.event
        if self.over.is_set() or step.before.phase is step.after.phase is Phase.IDLE:
            return
        self.times.setdefault(type(event), time.monotonic())
        match event:
            case events.Woke(word):
                print(f"Wake word:  {phrase_of(word or '')}", flush=True)
            case events.TranscriptReceived(text=text):
                print(f"Heard:      {text}", flush=True)
            case events.Answered(text=text):
                print(f"Answer:     {text}", flush=True)
            case events.Failed(cause=cause):
                self.failure = cause
        if step.after.phase is Phase.IDLE:
            self.over.set()


async def demo(settings: Settings, source: Path | None, output: Path | None) -> int:
    audio = _read(source) if source else None
    settings = _adapted(settings, own_recording=audio is not None)
    print("Starting the three services. The first time, this downloads their models.", flush=True)
    servers = list((await build_servers(settings, ["wake", "asr", "tts"])).values())
    async with hosted(servers, {server.service.role: "tcp://127.0.0.1:0" for server in servers}):
        for server in servers:
            print(f"  {server.service.role:<5} {server.address}  {server.service.health().detail}")
        uris = {f"{server.service.role}_uri": str(server.address) for server in servers}
        if audio is None:
            audio = await _spoken_question(uris["tts_uri"], settings.wake.wake_word_name[0])
        print(f"Playing {source or 'a synthetic question'} into the satellite.\n", flush=True)
        microphone, speaker, observer = RecordedMicrophone(audio), RecordingSpeaker(), _Observer()
        # Of the user's satellite settings none apply: a demo must not reach their home.
        satellite = SatelliteSettings.model_validate(
            uris | {"chime": False, "duck_volume": 1, "home_assistant_link": "wyoming"}
        )
        await _turn(settings.model_copy(update={"satellite": satellite}), microphone, speaker, observer)
    _check(observer, settings)
    _show_times(observer.times, microphone)
    if output:
        write_wav(output, b"".join(pcm for _, pcm in speaker.chunks), speaker.chunks[0][0])
        print(f"\nThe spoken reply is in {output}.")
    return 0


def _read(source: Path) -> Samples:
    chunks, samples = [NO_SAMPLES], 0
    for chunk in read_audio(source):
        chunks.append(chunk)
        samples += len(chunk)
        if samples > MAX_INPUT_S * SPEECH_RATE_HZ:
            raise SoundError(f"{source}: longer than {MAX_INPUT_S} s. Give a wake word and one question.")
    return np.concatenate(chunks)


def _adapted(settings: Settings, own_recording: bool) -> Settings:
    """The settings for a demo: a recording may hold any installed word, and our own question has no randomness."""
    wake, tts = settings.wake, settings.tts
    if own_recording and "wake_word_name" not in wake.model_fields_set:
        words = installed_words(settings.data_dir, wake.custom_model_dir, wake.engine)
        wake = wake.model_copy(update={"wake_word_name": [name for name, word in words.items() if word.bundled]})
    if not own_recording:
        tts = tts.model_copy(update={"noise_scale": tts.noise_scale or 0, "noise_w_scale": tts.noise_w_scale or 0})
    return settings.model_copy(update={"wake": wake, "tts": tts})


async def _spoken_question(tts_uri: str, word: str) -> Samples:
    pause = np.zeros(SPEECH_RATE_HZ // 2, np.float32)
    parts = []
    for text in (f"{phrase_of(word)}.", QUESTION):
        with await connect(tts_uri) as connection:
            chunks = [
                chunk async for chunk in client.synthesize(connection, text, client.VoiceChoice(DEFAULT_VOICE), 600)
            ]
        parts += [pause, resample(to_samples(b"".join(pcm for _, pcm in chunks)), chunks[0][0].rate, SPEECH_RATE_HZ)]
    return np.concatenate(parts)


async def _turn(
    settings: Settings, microphone: RecordedMicrophone, speaker: RecordingSpeaker, observer: _Observer
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        satellite = SatelliteService(
            settings.model_copy(update={"data_dir": Path(folder)}), {}, microphone=microphone, speaker=speaker
        )
        with satellite.runtime.subscribe(observer.note):
            async with hosted([Server(satellite)], {}):
                try:
                    await asyncio.wait_for(observer.over.wait(), len(microphone.audio) / SPEECH_RATE_HZ + PATIENCE_S)
                except TimeoutError:
                    if observer.times:
                        await observer.over.wait()  # every state but idle has a deadline


def _check(observer: _Observer, settings: Settings) -> None:
    if observer.failure:
        raise NookvoxError(observer.failure)
    if events.Woke not in observer.times:
        phrases = ", ".join(map(phrase_of, settings.wake.wake_word_name))
        raise NookvoxError(f"no wake word was heard. Begin with one of: {phrases}; or lower --threshold.")
    if events.Answered not in observer.times:
        raise NookvoxError(f'no question was heard after the wake word. Ask one, such as "{QUESTION}"')
    if events.Played not in observer.times:
        raise NookvoxError(f'that command has no spoken reply. Try "{QUESTION}"')


def _show_times(times: dict[type, float], microphone: RecordedMicrophone) -> None:
    heard = times[events.TranscriptReceived]
    ended = min(times.get(events.SpeechEnded, heard), heard)
    speech = SpeechTracker()
    speech.add(VoiceDetector().hear(microphone.audio[: round((ended - microphone.began) * SPEECH_RATE_HZ)]))
    silent = microphone.began + speech.end * FRAME_S
    print(f"\n  wake word heard, from the start    {times[events.Woke] - microphone.began:5.2f} s")
    for stage, seconds in (
        ("pause that ends the question", ended - silent),
        ("speech to text, after the pause", heard - ended),
        ("finding the answer", times[events.Answered] - heard),
        ("text to speech, to first sound", times[events.ReplyBegan] - times[events.Answered]),
        ("end of speech to first sound", times[events.ReplyBegan] - silent),
    ):
        print(f"  {stage:<34} {seconds:5.2f} s")
