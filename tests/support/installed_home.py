"""A home as the installer lays it out: a satellite with its page in the kitchen, and the services on a server."""

import re
import socket
import time
from contextlib import ExitStack, closing, contextmanager, suppress

from playwright.sync_api import expect

from rig.home_assistant import HomeAssistant
from rig.network import Network
from rig.sound_card import SoundCard
from rig.waiting import wait_until
from support.browser import chromium, visit
from support.command import NOOKVOX, STEADY_VOICE, data_dir_with_models
from support.satellite import Remote
from support.scripted_room import PipedMicrophone
from support.web import fetch

PAGE = "http://127.0.0.1:10800/"
PROMISED_S = 10
SENSOR, CAUSE = "binary_sensor.kitchen_problem", "sensor.kitchen_problem_cause"


class InstalledHome(ExitStack):
    """The microphone is a pipe and the speaker is on a sound server, so that each can fail alone."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.network = self.enter_context(Network())
        self.kitchen, self.server = (self.network.add_host(name) for name in ("kitchen", "server"))
        self.data_dir, self.server_dir = (data_dir_with_models(folder / name) for name in ("kitchen", "server"))
        self.card = self.enter_context(SoundCard())
        self.microphone = self.enter_context(closing(PipedMicrophone(folder / "microphone")))
        self._systemd = self.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK))
        self._systemd.bind(str(folder / "notify"))
        self._status, self.satellite = "", None
        self.start_services(waits=False)
        self.hass = HomeAssistant(self.network.add_host("homeassistant"), folder / "hass")
        self.hass.accept_discoveries(3)
        self.pipeline = self.hass.create_pipeline()
        self.start_satellite()
        self.hass.accept_discoveries(1, integration="esphome")
        for kind in ("connected", "disconnected", "connected"):  # the second time with its key
            self.remote.expect(f"satellite-{kind}", 30)
        self.browser = self.enter_context(chromium(host=self.kitchen))
        self.page = self.enter_context(visit(self.browser, PAGE))
        self.wait_until_well(30)

    def start_services(self, waits=True, flags=("--model", "base"), env=None):
        flags = [*flags, *STEADY_VOICE, "--data-dir", self.server_dir]
        self.services = self.server.start([NOOKVOX, "run", "wake", "asr", "tts", "web", *flags], env=env)
        for role in ("asr", "tts") if waits else ():
            self.services.wait_for_log(f"{role}: ready on", 120)

    def start_satellite(self, with_token=True):
        if self.satellite:
            self.satellite.stop()
        self._flags = ["--data-dir", self.data_dir, "--mic-command", self.microphone.command, "--snd-device", "speaker"]
        self._flags += ["--hass-api", self.hass.url, "--hass-token", self.hass.token] * with_token
        argv = [NOOKVOX, "run", "satellite", "web", "--name", "Kitchen", "--duck-volume", "1", *self._flags]
        self.satellite = self.kitchen.start(argv, env=self.card.env | {"NOTIFY_SOCKET": str(self.folder / "notify")})
        self.remote = Remote(self.data_dir / "satellite/10700")

    def doctor(self, *flags):
        """Its exit status, and its lines with single spaces."""
        argv = [NOOKVOX, "doctor", "satellite", *self._flags, *flags]
        result = self.kitchen.run(argv, env=self.card.env, check=False)
        assert "Traceback" not in result.stderr
        return result.returncode, re.sub(" +", " ", result.stdout)

    def set_assistant(self, **fields):
        pipeline = self.hass.websocket("assist_pipeline/pipeline/get", pipeline_id=self.pipeline)
        del pipeline["id"]
        self.hass.websocket("assist_pipeline/pipeline/update", pipeline_id=self.pipeline, **pipeline | fields)
        return pipeline

    @contextmanager
    def assistant_with(self, **fields):
        before = self.set_assistant(**fields)
        try:
            yield
        finally:
            self.set_assistant(**before)

    @property
    def systemd_status(self):
        with suppress(BlockingIOError):
            while True:
                lines = self._systemd.recv(4096).decode().splitlines()
                self._status = next((line for line in lines if line.startswith("STATUS=")), self._status)
        return self._status

    @property
    def healthz(self):
        return self.kitchen.call(fetch, ("127.0.0.1", 10800), "/healthz")

    def wait_until_named(self, part, cause, *, by_the_sensor=True):
        """Every view shows this problem in time."""
        deadline = time.monotonic() + PROMISED_S
        line = self.page.locator("#problems [data-tone=bad]", has_text=re.compile(f"^{part}:", re.IGNORECASE))
        expect(line).to_contain_text(re.compile(cause, re.IGNORECASE), timeout=1000 * PROMISED_S)
        expect(self.page.locator("#verdict")).to_have_attribute("data-tone", "bad")
        if by_the_sensor:
            wait_until(lambda: re.search(cause, self.hass.state(CAUSE)), "the sensor", deadline - time.monotonic())
            assert self.hass.state(SENSOR) == "on"
        wait_until(lambda: re.search(cause, self.systemd_status), "systemd", deadline - time.monotonic())
        answer = self.healthz
        assert answer.status == 503
        assert part in answer.json["failing"]

    def wait_until_well(self, limit_s=PROMISED_S):
        deadline = time.monotonic() + limit_s
        expect(self.page.locator("#verdict")).to_have_text("All is well", timeout=1000 * limit_s)
        self.hass.wait_for_state(SENSOR, "off", deadline - time.monotonic())
        wait_until(lambda: "satellite: idle" in self.systemd_status, "systemd", deadline - time.monotonic())
        wait_until(lambda: self.healthz.status == 200, "/healthz", deadline - time.monotonic())
