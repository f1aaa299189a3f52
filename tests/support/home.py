"""A home: Home Assistant, a server with the three services, and a satellite in the kitchen, each on its own host."""

from rig.home_assistant import HomeAssistant
from support.command import NOOKVOX, data_dir_with_models
from support.speech import speak, words

TURNED_ON = ("turned on the light", "turn on the light")  # spoken, the two are all but the same


class Home:
    def __init__(self, network, card, folder, with_token=False):
        self.network, self.card, self.folder = network, card, folder
        self.kitchen = network.add_host("kitchen")
        self.data_dir = data_dir_with_models(folder / "kitchen")
        flags = ["--model", "base", "--noise-scale", "0", "--noise-w-scale", "0"]
        flags += ["--data-dir", data_dir_with_models(folder / "server")]
        self.hass = HomeAssistant(network.add_host("homeassistant"), folder / "hass")
        if with_token:
            (folder / "token").write_text(self.hass.token + "\r\n", "utf-8-sig")
            flags += ["--hass-api", self.hass.url, "--hass-token-file", folder / "token", "--debug"]
        self.services = network.add_host("server").start([NOOKVOX, "run", "wake", "asr", "tts", *flags])
        self.satellite = None
        self.start_satellite()
        self.discoveries = self.hass.accept_discoveries(4)
        self.hass.create_pipeline(wake_word="okay_nabu")
        self.satellite.wait_for_log("Home Assistant connected")
        self.entity = self.hass.entity("assist_satellite")

    def start_satellite(self, *flags):
        if self.satellite:
            self.satellite.stop()
        # The rig's echo is a stream like any other, and ducking would weaken it.
        sound = ["--mic-device", "micro", "--snd-device", "speaker", "--duck-volume", "1"]
        argv = [NOOKVOX, "satellite", "--name", "Kitchen", *sound, "--data-dir", self.data_dir, "--debug", *flags]
        self.satellite = self.kitchen.start(argv, env=self.card.env)
        self.satellite.wait_for_log("Listening on")

    def restart_satellite(self, *flags):
        self.start_satellite(*flags)
        # Or it would dial again only after ten seconds.
        self.hass.call_service("homeassistant.reload_config_entry", entity_id=self.entity)
        self.satellite.wait_for_log("Home Assistant connected")

    def count(self, text):
        return self.satellite.log.count(text)

    def next(self, text):
        """A function that waits for this text to be logged once more."""
        count = self.count(text) + 1
        return lambda timeout=40: self.satellite.wait_for_log(text, timeout, count=count)

    def ask(self, *command):
        """Say a command, and return what the speaker plays after it."""
        played = self.next("Played: now")
        with self.card.record() as speaker:
            self.card.say(speak("Okay Nabu.", 0.5, *command))
            spoken_until = speaker.seconds
            played()
            return speaker.wait_for_utterance(after=spoken_until, quiet=0.2)

    def announce(self, message):
        self.hass.call_service("assist_satellite.announce", entity_id=self.entity, message=message)


def recognise(asr, recording):
    with asr.client() as client:
        return words(client.transcribe(recording.tobytes()))
