"""The facts about an installation that need no running service: flags, settings, the probe and the ways to install."""

import json
import re
import subprocess
import tomllib

import yaml

from promises.facts import shape
from promises.installation import described_machine

PUBLIC_TARGETS = ("cpu", "cuda", "rocm", "satellite")


def observe(installation, folder):
    """The facts, by subject."""
    checkout = installation.checkout
    return {
        "command-line": installation.introspect("command-line"),
        "settings": installation.introspect("settings"),
        "probe": set(_probe(installation, folder)),
        "installing": {*_extras(checkout), *_installer(checkout), *_images(checkout), *_addons(checkout)},
    }


def _probe(installation, folder):
    """First with no build and then with a broken one, so that the reports have plans, reasons and builds."""
    data_dir, env = folder / "probed", described_machine(folder)

    def report():
        found = shape(
            "probe --json", json.loads(installation.run("probe", "--json", "--data-dir", data_dir, env=env).stdout)
        )
        return (fact for fact in found if ".environment ." not in fact)  # the workers' variables are values, not keys

    for line in installation.run("builds", "list", "--data-dir", data_dir).stdout.splitlines():
        yield f"there is a build called {line.split()[0]}"
    yield from report()
    (data_dir / "builds/cuda").mkdir(parents=True)
    yield from report()


def _extras(checkout):
    project = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
    yield from (f"pip install {project['name']}[{extra}]" for extra in project["optional-dependencies"])


def _installer(checkout):
    script = checkout / "script/install"
    usage = subprocess.check_output([script, "--help"], text=True)
    yield from re.findall(r"(?m)script/install(?: (?:satellite|services|--[\w-]+))*", usage)
    yield from (f"script/install uses {path}" for path in re.findall(r"(?m)^[A-Z_]+=(/\S+)$", script.read_text()))


def _images(checkout):
    stages = {}
    for stage in re.split(r"(?m)^FROM ", (checkout / "docker/Dockerfile").read_text())[1:]:
        base, _, name = stage.split()[:3]
        stages[name] = stages.get(base, []) + re.findall(r"(?m)^(?:EXPOSE|VOLUME|USER) .*", stage)
    for target in PUBLIC_TARGETS:
        yield from (f"the image {target} has {line}" for line in stages.get(target, []))


def _addons(checkout):
    for file in checkout.glob("addon/*/config.yaml"):
        manifest = yaml.safe_load(file.read_text())
        addon = f"the add-on {manifest['slug']}"
        yield from (f"{addon} offers the port {port}" for port in manifest.get("ports", {}))
        for option, default in manifest["options"].items():
            yield f"{addon} has the option {option}: {manifest['schema'][option]}, {json.dumps(default)} by default"
