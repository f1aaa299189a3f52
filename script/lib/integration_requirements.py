"""Print the packages that Home Assistant needs for a given configuration.yaml. Run it with Home Assistant's Python."""

import json
import sys
from pathlib import Path

import yaml
from homeassistant import bootstrap

COMPONENTS = Path(bootstrap.__file__).parent / "components"


def requirements(domains: set[str]) -> set[str]:
    pending, seen, found = list(domains), set(), set()
    while pending:
        domain = pending.pop()
        if domain not in seen:
            seen.add(domain)
            manifest = json.loads((COMPONENTS / domain / "manifest.json").read_text())
            found.update(manifest.get("requirements", []))
            pending += manifest.get("dependencies", [])
    return found


if __name__ == "__main__":
    # BaseLoader, because the file has tags that only Home Assistant knows.
    configured = set(yaml.load(Path(sys.argv[1]).read_text(), yaml.BaseLoader))
    always_loaded = bootstrap.CORE_INTEGRATIONS | bootstrap.DEFAULT_INTEGRATIONS | bootstrap.BASE_PLATFORMS
    print(*sorted(requirements(configured | always_loaded)), sep="\n")
