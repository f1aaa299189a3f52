"""Real satellites in one home, each on its own host and sound card, and the services that they find on another."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from rig.network import Host
from rig.process import Process
from rig.sound_card import SoundCard
from rig.waiting import wait_until
from support.command import NOOKVOX, STEADY_VOICE, data_dir_with_models
from support.satellite import Remote


@dataclass
class Satellite:
    host: Host
    card: SoundCard
    process: Process
    remote: Remote

    @property
    def has_answered(self):
        return bool(self.remote.all("detection"))

    def wait_for_peers(self, others):
        wanted = "Other satellites: " + (", ".join(sorted(f"{each.host.address}:10700" for each in others)) or "none")

        def knows_them():
            lines = [line for line in self.process.log.splitlines() if "Other satellites:" in line]
            return lines and lines[-1].endswith(wanted)

        wait_until(knows_them, wanted, 30)


def start_satellites(stack, network, folder, names, *flags):
    """Return once each satellite hears its wake word and knows the others. `stack` closes the sound cards."""
    server, data_dir = network.add_host("server"), data_dir_with_models(folder / "server")
    services = server.start([NOOKVOX, "run", "asr", "tts", "--model", "base", *STEADY_VOICE, "--data-dir", data_dir])
    started = []
    for name in names:
        host, card = network.add_host(name), stack.enter_context(SoundCard())
        argv = [NOOKVOX, "satellite", "--data-dir", data_dir_with_models(folder / name), "--debug", *flags]
        started.append((host, card, stack.enter_context(host.start(argv, env=card.env))))
    services.wait_for_log("Advertising", count=2)
    satellites = [Satellite(*each, Remote(folder / each[0].name / "satellite/10700")) for each in started]
    for satellite in satellites:
        satellite.remote.wait_until_it_hears()
        satellite.wait_for_peers([other for other in satellites if other is not satellite])
    return satellites


def say_to_each(satellites, sounds):
    """Play each satellite's sound into its room, all at once."""
    for satellite in satellites:
        satellite.remote.forget()
    with ThreadPoolExecutor(len(satellites)) as pool:
        list(pool.map(lambda satellite, sound: satellite.card.say(sound), satellites, sounds))
