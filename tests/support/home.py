"""A home: Home Assistant, a server with the three services, and a satellite in the kitchen, each on its own host."""

from rig.home_assistant import LIGHTS, HomeAssistant
from support.command import NOOKVOX, STEADY_VOICE, data_dir_with_models
from support.satellite import Remote
from support.scripted_room import Room
from support.speech import speak, words

TURNED_ON = ("turned on the light", "turn on the light")  # spoken, the two are all but the same


class Home:
    """The satellite uses `card`. Without one, it has a piped microphone, and its speaker is a file."""

    def __init__(self, network, card, folder, with_token=False, link="wyoming", service_flags=()):
        """With `link=None`, the satellite is not added to Home Assistant."""
        self.network, self.card, self.folder = network, card, folder
        self.kitchen = network.add_host("kitchen")
        self.data_dir = data_dir_with_models(folder / "kitchen")
        self.room = None if card else Room(folder, self.data_dir)
        self.say = card.say if card else self.room.microphone.say
        flags = ["--model", "base", *STEADY_VOICE, *service_flags]
        flags += ["--data-dir", data_dir_with_models(folder / "server")]
        self.hass = HomeAssistant(network.add_host("homeassistant"), folder / "hass")
        if with_token:
            (folder / "token").write_text(self.hass.token + "\r\n", "utf-8-sig")
            flags += ["--hass-api", self.hass.url, "--hass-token-file", folder / "token", "--debug"]
        self.server = network.add_host("server")
        self.services = self.server.start([NOOKVOX, "run", "wake", "asr", "tts", *flags])
        self.satellite = self._flags = None
        self.link = link
        if link == "wyoming":
            self.start_satellite()
        self.discoveries = self.hass.accept_discoveries(4 if link == "wyoming" else 3)
        self.pipeline = self.hass.create_pipeline(wake_word="okay_nabu")
        if link != "wyoming":
            self.start_satellite()
        if link == "esphome":
            self.hass.accept_discoveries(1, integration=link)
            self.wait_until_encrypted()
        if link:
            self.remote.wait_for_state(30, link=link)
            self.entity = self.hass.entity("assist_satellite", integration=link)

    def wait_until_encrypted(self):
        """Home Assistant connects in plain text, sets the key, is hung up on, and comes back with it."""
        for kind in ("connected", "disconnected", "connected"):
            self.remote.expect(f"satellite-{kind}", 30)
        self.hass.wait_for_state(self.hass.entity("switch", "mute", "esphome"), "off")

    def start_satellite(self, *flags, port=10700):
        if self.satellite:
            self.satellite.stop()
        sound = ["--mic-device", "micro", "--snd-device", "speaker"] if self.card else self.room.sound_flags
        # The rig's echo is a stream like any other, and ducking would weaken it.
        argv = [NOOKVOX, "satellite", "--name", "Kitchen", *sound, "--duck-volume", "1", "--data-dir", self.data_dir]
        argv += ["--uri", f"tcp://{'0.0.0.0' if port == 10700 else '127.0.0.1'}:{port}", "--debug", *flags]
        self.satellite, self._flags = self.kitchen.start(argv, env=self.card and self.card.env), (flags, port)
        self.remote = Remote(self.data_dir / f"satellite/{port}")
        if "home-assistant" not in flags:
            self.remote.wait_until_it_hears()

    def restart_satellite(self, *flags):
        self.start_satellite(*flags)
        self.reconnect()

    def reconnect(self):
        """Have Home Assistant dial at once. By itself, it may wait ten seconds."""
        self.kitchen.wait_for_port(10700)
        self.hass.call_service("homeassistant.reload_config_entry", entity_id=self.entity)
        self.remote.wait_for_state(home_assistant=True, muted=False)

    def reset(self):
        """Undo what an earlier test has changed, so that tests can run in any order."""
        if self._flags != ((), 10700):
            self.restart_satellite()
        self.remote.ctl("unmute")
        if self.remote.state["timers"]:
            self.remote.ctl("cancel-timer", all=True)
        self.remote.ctl("stop")
        self.remote.wait_for_state(phase="idle", home_assistant=True)
        self.hass.call_service("light.turn_off", entity_id=LIGHTS)
        # A word is ignored for a while after it was heard, by the satellite and by Home Assistant.
        self.say(speak(1.5))
        self.remote.forget()

    def command(self, *command):
        """Say the wake word and a command, and return the id of its turn."""
        self.say(speak("Okay Nabu.", 0.5, *command))
        return self.remote.expect("detection").get("turn")

    def ask(self, *command):
        """Say a command, wait until its reply has been played, and return the reply's text."""
        self.command(*command)
        reply = self.remote.expect("synthesize")["text"]
        self.remote.expect("played")
        return reply

    def ask_and_record(self, *command):
        """Say a command, and return what the speaker plays after it."""
        with self.card.record() as speaker:
            self.command(*command)
            spoken_until = speaker.seconds
            self.remote.expect("played")
            return speaker.wait_for_utterance(after=spoken_until, quiet=0.2)

    def announce(self, message):
        self.hass.call_service("assist_satellite.announce", entity_id=self.entity, message=message)

    def transcripts(self):
        """Those of Home Assistant's latest runs, oldest first."""
        return [words(run.transcript) for run in self.hass.pipeline_runs() if run.transcript]

    def close(self):
        if self.room:
            self.room.close()


def recognise(asr, recording):
    with asr.client() as client:
        return words(client.transcribe(recording.tobytes()))
