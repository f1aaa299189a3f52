"""A virtual sound card: a private PulseAudio with a room, a microphone in it, and speakers."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from rig.process import Process, environment
from rig.recording import Recording, Samples, to_pcm
from rig.tools import Unavailable, require
from rig.waiting import wait_until

MICROPHONE = "microphone"
SPEAKER = "speaker"
ROOM = "room"

ALSA_PLUGIN = "alsa-lib/libasound_module_pcm_pulse.so"
# What sounds in the room is no program on the satellite's host, so ducking must pass it over.
UNDUCKED = "nookvox.own=room"
FORMAT = "format=s16le rate=48000 channels=1 channel_map=mono"
# Without norewinds a null sink works two seconds ahead, and its monitor loses the start of each sound.
NULL_SINK = f"load-module module-null-sink {FORMAT} norewinds=1"


class SoundCard:
    """A program given `env` sees the devices "microphone", "default" and the speakers, and none of the machine's."""

    def __init__(self, speakers: Sequence[str] = (SPEAKER,), *, echo_gain: float = 0, echo_ms: int = 60) -> None:
        """`echo_gain`, from 0 to 1, is how much of each speaker's amplitude reaches the room, `echo_ms` later."""
        require("pulseaudio", "pactl", "paplay", "parec")
        if not any(any(Path("/usr").glob(f"{folder}/{ALSA_PLUGIN}")) for folder in ("lib*", "lib/*")):
            raise Unavailable("ALSA's PulseAudio plugin (libasound2-plugins) is not installed")
        self.speakers = list(speakers)
        self._echo_gain, self._echo_ms = echo_gain, echo_ms
        self._recordings: list[Recording] = []
        # Not pytest's folder: the path of a Unix socket may have only 107 bytes.
        self._folder = Path(tempfile.mkdtemp(prefix="nookvox-sound-"))
        self.env = {
            "PULSE_SERVER": f"unix:{self._folder}/socket",
            "PULSE_CLIENTCONFIG": f"{self._folder}/client.conf",
            "PULSE_COOKIE": f"{self._folder}/cookie",
            "ALSA_CONFIG_PATH": f"{self._folder}/alsa.conf",
            # PortAudio also lists the ports of a running JACK server, so it is sent to one that does not exist.
            "JACK_DEFAULT_SERVER": self._folder.name,
        }
        (self._folder / "client.conf").write_text("autospawn = no\nenable-shm = no\n")
        (self._folder / "alsa.conf").write_text(self._alsa_config())
        try:
            self.start()
        except BaseException:
            self.close()
            raise

    def start(self) -> None:
        options = ["--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no", "--realtime=no", "--disable-shm=yes"]
        # The socket comes last, so that every device exists once it does.
        socket = f"load-module module-native-protocol-unix auth-anonymous=1 socket={self._folder}/socket"
        (script := self._folder / "server.pa").write_text("\n".join([*self._device_commands(), socket, ""]))
        (self._folder / "socket").unlink(missing_ok=True)
        self.server = Process(["pulseaudio", "-n", f"--file={script}", *options], env=self._server_env())
        self._wait_for_socket(self.server, "socket")

    def kill(self) -> None:
        self.server.close()

    def restart(self) -> None:
        self.kill()
        self.start()

    def freeze(self) -> None:
        self.server.freeze()

    def thaw(self) -> None:
        self.server.thaw()

    def say(self, sound: Path | Samples, rate: int = 16000) -> None:
        """Play a sound file, or mono samples (int16, or floats within ±1), into the room. Returns when it ends."""
        paplay = ["paplay", f"--device={ROOM}", "--latency-msec=100", f"--property={UNDUCKED}"]
        if isinstance(sound, Path):
            self._run([*paplay, str(sound)])
            return
        # paplay keeps a whole core busy while it waits on a pipe, so samples go through a file too.
        with tempfile.NamedTemporaryFile(dir=self._folder) as file:
            Path(file.name).write_bytes(to_pcm(sound))
            self._run([*paplay, "--raw", "--format=s16le", "--channels=1", f"--rate={rate}", file.name])

    def play_as_another_program(self, path: Path, speaker: str = SPEAKER) -> Process:
        """Start playing a sound file on a speaker, as Snapcast would."""
        return Process(["paplay", f"--device={speaker}", "--latency-msec=200", path], env=self.env)

    def record(self, device: str = SPEAKER, rate: int = 16000) -> Recording:
        """Start recording what a speaker, or the room, plays."""
        path = self._folder / f"recording-{len(self._recordings)}.raw"
        self._recordings.append(Recording(f"{device}.monitor", rate, path, self.env))
        return self._recordings[-1]

    def wait_for_listeners(self, count: int = 1, timeout: float = 60) -> None:
        """Wait until `count` streams have the microphone open."""

        def listeners() -> int:
            source = next(row[0] for row in self._table("sources") if row[1] == MICROPHONE)
            return sum(row[1] == source for row in self._table("source-outputs"))

        wait_until(lambda: listeners() >= count, "the microphone to be opened", timeout)

    def pactl(self, *args: str) -> str:
        return self._run(["pactl", *args])

    def close(self) -> None:
        for recording in self._recordings:
            recording.stop()
        if hasattr(self, "server"):
            self.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _server_env(self) -> dict[str, str]:
        homes = ("HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "PULSE_RUNTIME_PATH", "PULSE_STATE_PATH")
        # Keeps it off the desktop's bus, where it would claim the real sound server's name.
        no_bus = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={self._folder}/no-bus"}
        return self.env | dict.fromkeys(homes, str(self._folder)) | no_bus

    def _wait_for_socket(self, server: Process, name: str) -> None:
        def listening() -> bool:
            server.check_running()
            return (self._folder / name).exists()

        wait_until(listening, f"{server.name} to start")
        # A real card and a real room never wait for a processor. Where the account may, the server does not either.
        with contextlib.suppress(PermissionError):
            for thread in Path(f"/proc/{server.pid}/task").iterdir():
                os.sched_setscheduler(int(thread.name), os.SCHED_RR, os.sched_param(1))

    def _table(self, kind: str) -> list[list[str]]:
        return [line.split("\t") for line in self.pactl("list", "short", kind).splitlines()]

    def _run(self, argv: list[str]) -> str:
        result = subprocess.run(argv, env=environment(self.env), capture_output=True, timeout=120)
        if result.returncode:
            raise RuntimeError(f"{argv[0]}: {result.stderr.decode()}")
        return result.stdout.decode()

    def _alsa_config(self) -> str:
        lines = ["pcm.default { type pulse }"]
        for device, direction in {MICROPHONE: "capture", **dict.fromkeys(self.speakers, "playback")}.items():
            # asym gives each device one direction only, like the hardware that it stands for.
            lines.append(f'pcm.{device} {{ type asym {direction}.pcm {{ type pulse device "{device}" }} }}')
        return "\n".join(lines) + "\n"

    def _device_commands(self) -> list[str]:
        lines = [f"{NULL_SINK} sink_name={sink}" for sink in (ROOM, *self.speakers)]
        lines.append(f"load-module module-remap-source master={ROOM}.monitor source_name={MICROPHONE}")
        # Before any echo is routed, because a change of default drags the old default's streams along.
        lines += [f"set-default-sink {self.speakers[0]}", f"set-default-source {MICROPHONE}"]
        if self._echo_gain:
            for index, speaker in enumerate(self.speakers):
                # adjust_time=0 holds the delay still; by default the module bends the rate to steer it.
                route = f"source={speaker}.monitor sink={ROOM} latency_msec={self._echo_ms} adjust_time=0"
                lines.append(f"load-module module-loopback {route}")
                # PulseAudio's volume is the cube root of the amplitude.
                lines.append(f"set-sink-input-volume {index} {round(self._echo_gain ** (1 / 3) * 65536)}")
        return lines
