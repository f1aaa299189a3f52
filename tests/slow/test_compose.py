"""The compose files for the services and the satellite, under a real Docker engine, with a real Home Assistant."""

import shutil
import subprocess
from pathlib import Path

from rig.tools import MODELS, ROOT
from rig.waiting import wait_until
from slow.docker import Docker
from slow.images import build
from support.satellite import Remote
from support.speech import speak
from support.web import fetch

SERVICES, SATELLITE = "nookvox-services-1", "nookvox-satellite-satellite-1"


def volume_of(docker, container):
    return Path(docker.inspect(container, 'range .Mounts}}{{if eq .Destination "/data"}}{{.Source}}{{end}}{{end'))


def test_a_spoken_command_goes_through_both_containers(network, home_assistant, sound_card, models, tmp_path_factory):
    host = network.add_host("server")
    with Docker(host, tmp_path_factory.mktemp("docker"), sound_card) as docker:
        for target in ("cpu", "satellite"):
            with build(ROOT, "--file", ROOT / "docker/Dockerfile", "--target", target) as container:
                docker.load(container, f"localhost/nookvox:{target}")
        model = {"NOOKVOX_ASR__MODEL": "base"}
        docker.compose("compose.yaml", "create", "--no-build", env=model)
        shutil.copytree(MODELS / "models", volume_of(docker, SERVICES) / "models")
        subprocess.run(["chown", "-R", "1000:1000", volume_of(docker, SERVICES)], check=True)
        docker.compose("compose.yaml", "up", "--no-build", "--detach", "--wait", env=model)
        home_assistant.accept_discoveries(1)
        home_assistant.create_pipeline()

        docker.compose("compose.satellite-pulse.yaml", "up", "--no-build", "--detach", "--wait")
        satellite = Remote(volume_of(docker, SATELLITE) / "satellite/10700")
        home_assistant.accept_discoveries(1, integration="esphome")
        for kind in ("connected", "disconnected", "connected"):  # the second time with its key
            satellite.expect(f"satellite-{kind}", 30)
        with sound_card.record() as speaker:
            sound_card.say(speak(1, "Okay Nabu.", 0.5, "Turn on the lamp."))
            home_assistant.wait_for_state("light.lamp", "on")
            speaker.wait_for_sound()
        for port in (10800, 10801):
            wait_until(lambda port=port: host.call(fetch, ("127.0.0.1", port), "/healthz").status == 200, "the pages")

        for file, container in (("compose.satellite-pulse.yaml", SATELLITE), ("compose.yaml", SERVICES)):
            assert docker.inspect(container, ".HostConfig.ReadonlyRootfs") == "true"
            docker.compose(file, "stop")
            assert docker.inspect(container, ".State.ExitCode") == "0"
            logs = docker.run("logs", container)
            assert "Traceback" not in logs.stdout + logs.stderr
