"""The soak's home: a satellite, the services and Home Assistant on three hosts, and a person who talks to it."""

import re
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from rig.home_assistant import HomeAssistant
from rig.network import Network
from rig.process import Process
from rig.sound_card import ROOM, SoundCard
from rig.waiting import wait_until
from support.command import NOOKVOX, children, data_dir_with_models
from support.satellite import ctl
from support.speech import speak

DIRECT, HOME_ASSISTANT = "direct", "Home Assistant"
PORTS = {"asr": 10300, "tts": 10200, "satellite": 10700, "esphome": 6053}
WAKE_WORD, COMMAND = "Okay Nabu.", "What time is it?"
ANSWERS = {DIRECT: "It is ", HOME_ASSISTANT: "Noon."}  # which also tell the links apart
WOKE = "Woke to"
WAKE_S = 1.2  # after the word has been said; also a pause long enough to end a command
TURN_S = 40
LINK_S = 60
HISS_VOLUME = 5000  # of 65536, cubed: about -70 dBFS


class TurnFailed(Exception):
    pass


@dataclass(frozen=True)
class Usage:
    memory_mb: float  # private: the share of mapped libraries would vary with what else runs on the machine
    main_memory_mb: float  # of the one process that is never restarted
    descriptors: float
    children: float


class Home:
    def __init__(self, folder: Path, network: Network, card: SoundCard, integration: str) -> None:
        self.card = card
        self.server, self.kitchen = network.add_host("server"), network.add_host("kitchen")
        self.link = HOME_ASSISTANT
        self._env = {"XDG_CONFIG_HOME": str(folder / "config")}
        self._server_data = data_dir_with_models(folder / "server")
        self._kitchen_data = data_dir_with_models(folder / "kitchen")
        self._hiss: Process | None = None
        self.start_hiss()
        self.start_services()
        flags = ["--mic-device", "microphone", "--snd-device", "speaker", "--name", "Kitchen", "--language", "en"]
        flags += [f"--{role}-uri=tcp://{self.server.address}:{PORTS[role]}" for role in ("asr", "tts")]
        self.satellite = self.kitchen.start(
            [NOOKVOX, "satellite", *flags, "--no-zeroconf", "--debug", "--data-dir", self._kitchen_data],
            env=self._env | card.env,
        )
        self.hass = HomeAssistant(network.add_host("homeassistant"), folder / "home-assistant")
        self.satellite.wait_for_log("satellite: ready on")
        for role in ("asr", "tts"):
            self.hass.add_service(self.server.address, PORTS[role])
        is_esphome = integration == "esphome"
        self.hass.add_service(self.kitchen.address, PORTS["esphome" if is_esphome else "satellite"], integration)
        self.satellite.wait_for_log("Home Assistant connected", count=1 + is_esphome)  # again, with the key
        self.hass.create_pipeline()
        self.hass.add_reply(COMMAND.rstrip("?"), ANSWERS[HOME_ASSISTANT])
        entity = self.hass.entity("assist_satellite", integration=integration)
        self._entry = self.hass.websocket("config/entity_registry/get", entity_id=entity)["config_entry_id"]
        self.wait_for_link()

    def start_services(self) -> None:
        flags = ["--model", "tiny", "--device", "cpu", "--no-zeroconf", "--data-dir", self._server_data]
        self.services = self.server.start([NOOKVOX, "run", "asr", "tts", *flags], env=self._env)
        for role in ("asr", "tts"):
            self.services.wait_for_log(f"{role}: ready on", 300)

    def start_hiss(self) -> None:
        """The card's own silence is exact, which no working microphone's is."""
        if self._hiss:
            self._hiss.close()
        noise = ["--raw", "--channels=1", "--rate=48000", f"--volume={HISS_VOLUME}", "/dev/urandom"]
        self._hiss = Process(["pacat", f"--device={ROOM}", "--latency-msec=100", *noise], env=self.card.env)

    def use_link(self, link: str) -> None:
        if link != self.link:
            self.link = link
            disabled_by = "user" if link == DIRECT else None
            self.hass.websocket("config_entries/disable", entry_id=self._entry, disabled_by=disabled_by)
        self.wait_for_link()

    def wait_for_link(self) -> None:
        def in_use() -> bool:
            state = ctl(self._kitchen_data / "satellite" / str(PORTS["satellite"]), "state")
            return state["home_assistant"] == (self.link == HOME_ASSISTANT) and not state["muted"]

        wait_until(in_use, f"the satellite to use the {self.link} link", LINK_S)

    def mark(self) -> int:
        """The present place in the satellite's log."""
        return len(self.satellite.log)

    def logged(self, pattern: str, since: int, timeout_s: float) -> re.Match[str] | None:
        expression = re.compile(pattern)

        def found() -> re.Match[str] | None:
            self.satellite.check_running()
            return expression.search(self.satellite.log, since)

        with suppress(TimeoutError):
            return wait_until(found, pattern, timeout_s)
        return None

    def say_wake_word(self) -> int | None:
        """If it woke the satellite, where in the log the turn begins."""
        mark = self.mark()
        self.card.say(speak(WAKE_WORD))
        woke = self.logged(WOKE, mark, WAKE_S)
        return woke.end() if woke else None

    def say_command(self) -> None:
        self.card.say(speak(COMMAND))

    def finish_turn(self, began: int) -> str:
        """Say the command, check that the answer comes out of the speaker, and return the link that gave it."""
        with self.card.record() as speaker:
            self.say_command()
            spoken_until_s = speaker.seconds
            ended = self.logged(r"(\w+): now idle", began, TURN_S)
            log = self.satellite.log[began:]
            if not ended or ended[1] != "Played":
                raise TurnFailed("; ".join(re.findall(r"The turn failed: .*|Heard: .*|\w+: now \w+", log)[-4:]))
            try:
                speaker.wait_for_sound(after=spoken_until_s, timeout=2)
            except TimeoutError:
                raise TurnFailed("the speaker stayed silent") from None
        for link, answer in ANSWERS.items():
            if f"Answer: '{answer}" in log:
                return link
        raise TurnFailed("; ".join(re.findall(r"Heard: .*|Answer: .*", log)))

    def usage(self) -> Usage:
        """The median over a few seconds, since short-lived programs come and go after a turn."""
        samples = []
        while len(samples) < 9:
            time.sleep(0.3)
            self.satellite.check_running()
            with suppress(FileNotFoundError, ProcessLookupError):  # one has just ended
                pids = _family(self.satellite.pid)
                sizes_mb = [_memory_mb(pid) for pid in pids]
                descriptors = sum(1 for pid in pids for _ in Path(f"/proc/{pid}/fd").iterdir())
                samples.append((sum(sizes_mb), sizes_mb[0], descriptors, len(pids) - 1))
        return Usage(*map(statistics.median, zip(*samples, strict=True)))


def _family(pid: int) -> list[int]:
    return [pid, *(descendant for child in children(pid) for descendant in _family(child))]


def _memory_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(map(int, re.findall(r"^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)", status, re.MULTILINE))) / 1024


@contextmanager
def open_home(folder: Path, integration: str) -> Iterator[Home]:
    """Afterwards, `folder/logs` holds the log of each process that wrote one."""

    def keep_logs() -> None:
        (folder / "logs").mkdir()
        for number, process in enumerate(Process.recent):
            process.close()
            if process.log:
                name = re.sub(r"\W+", "-", process.name)[:30]
                (folder / "logs" / f"{number:03}-{name}.log").write_text(process.log)

    with ExitStack() as stack:
        stack.callback(keep_logs)
        yield Home(folder, stack.enter_context(Network()), stack.enter_context(SoundCard()), integration)
