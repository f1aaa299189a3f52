"""The virtual sound card on a private PipeWire, with its PulseAudio server and WirePlumber, as on Raspberry Pi OS."""

import shlex

from rig.process import Process
from rig.sound_card import SoundCard
from rig.tools import require
from rig.waiting import wait_until

# No desktop bus, and none of the machine's own devices. WirePlumber 0.4 reads the Lua files, and 0.5 the last.
CONFIG = {
    "pipewire/pipewire.conf.d/rig.conf": "context.properties = { support.dbus = false }",
    "pipewire/pipewire-pulse.conf.d/rig.conf": 'pulse.properties = { server.address = [ "unix:FOLDER/socket" ] }',
    "wireplumber/main.lua.d/90-enable-all.lua": (
        'load_module("metadata") device_defaults.enable() stream_defaults.enable() load_script("suspend-node.lua")'
    ),
    "wireplumber/bluetooth.lua.d/90-enable-all.lua": "",
    "wireplumber/wireplumber.conf.d/rig.conf": (
        "wireplumber.profiles = { main = { hardware.audio = disabled, hardware.bluetooth = disabled,"
        " hardware.video-capture = disabled } }"
    ),
}


class PipeWireCard(SoundCard):
    """The same devices and methods as `SoundCard`."""

    def start(self) -> None:
        require("pipewire", "pipewire-pulse", "wireplumber")
        env = self._server_env() | {"PIPEWIRE_RUNTIME_DIR": str(self._folder), "XDG_STATE_HOME": str(self._folder)}
        for name, text in CONFIG.items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_text(text.replace("FOLDER", str(self._folder)) + "\n")
        for socket in ("pipewire-0", "socket"):
            (self._folder / socket).unlink(missing_ok=True)
        self.server = Process(["pipewire"], env=env)
        self._wait_for_socket(self.server, "pipewire-0")
        self._helpers = [Process(["wireplumber"], env=env), Process(["pipewire-pulse"], env=env)]
        self._wait_for_socket(self._helpers[1], "socket")
        # WirePlumber makes the store of default devices. Until it has, choosing one is "not supported".
        wait_until(lambda: 'metadata.name = "default"' in self._run_pw_cli(env), "WirePlumber")
        for line in self._device_commands():
            if line.startswith("set-default"):
                wait_until(lambda line=line: line.split()[1] in self.pactl("list", "short"), "the device")
            self.pactl(*shlex.split(line))

    def _run_pw_cli(self, env: dict[str, str]) -> str:
        return self._run(["env", *(f"{name}={value}" for name, value in env.items()), "pw-cli", "list-objects"])

    def kill(self) -> None:
        for process in (*getattr(self, "_helpers", ()), self.server):
            process.close()
