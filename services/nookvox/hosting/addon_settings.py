"""Builds an add-on's settings from its options and the files in /share."""

import json
import socket
from pathlib import Path
from typing import Any

from nookvox.core.errors import SettingsError
from nookvox.core.net.addresses import is_own_address
from nookvox.core.settings.loader import Layer, load_settings
from nookvox.core.settings.schema import Settings

ROLES = {"services": ("wake", "asr", "tts", "web"), "satellite": ("satellite", "web")}
SERVICES_PORT = 10300
SUPERVISOR_NETWORK, SUPERVISOR_GATEWAY = "172.30.32.0/23", "172.30.32.1"

# An option has the name of the setting that it fills, in the section given here. learn_home is no setting.
OPTION_SECTIONS = {
    "services": {
        "model": "asr",
        "end_silence_seconds": "asr",
        "end_by_meaning": "asr",
        "voice": "tts",
        "threshold": "wake",
    },
    "satellite": {
        "name": "satellite",
        "wake_word_name": "wake",
        "threshold": "wake",
        "mic_volume_multiplier": "satellite",
        "snd_volume_multiplier": "satellite",
        "chime": "satellite",
        "follow_up": "satellite",
        "home_assistant_link": "satellite",
    },
}
# The folders in /share that each setting reads: ours first, then those of the official add-ons.
SHARED_FOLDERS = {
    ("wake", "custom_model_dir"): ("nookvox/wake-words", "openwakeword"),
    ("tts", "custom_voice_dir"): ("nookvox/voices", "piper"),
    ("asr", "sentences_dir"): ("nookvox/custom_sentences",),
}
SETTINGS_FILE = "nookvox/nookvox.toml"
FIX = "Correct it on the add-on's Configuration tab."


def read_options(file: Path) -> dict[str, Any]:
    """The options that the Supervisor wrote, without the fields that the user cleared."""
    try:
        options = json.loads(file.read_bytes())
    except ValueError:
        options = None
    if not isinstance(options, dict):
        raise SettingsError(f"{file} is damaged. Save the add-on's Configuration tab again.")
    return {name: value for name, value in options.items() if value != ""}  # a field that was cleared


def learns_home(addon: str, options: dict[str, Any]) -> bool:
    """Whether the add-on fetches the home's names, through the Supervisor."""
    return addon == "services" and bool(options.get("learn_home", True))


def addon_settings(
    addon: str, options: dict[str, Any], data_dir: Path, share: Path, supervisor: str, token: str
) -> Settings:
    """The settings of one add-on. Its options override the settings file, which covers what has no option."""
    file = share / SETTINGS_FILE if (share / SETTINGS_FILE).exists() else None
    own = load_settings(file)
    everywhere = f"tcp://0.0.0.0:{SERVICES_PORT}"
    layer: Layer = {
        "data_dir": data_dir,
        "zeroconf": addon == "satellite",  # for its ESPHome link; the Supervisor announces what speaks Wyoming
        "wizard_names": own.wizard_names or "wizard_names" not in own.model_fields_set,
        "debug": options.get("debug", False),
        **{role: {"uri": everywhere} for role in ("wake", "asr", "tts")},
        "satellite": {"uri": "tcp://0.0.0.0:10700"},
        "web": {"uri": "tcp://0.0.0.0:10800", "ingress": True},
    }
    for name, section in OPTION_SECTIONS[addon].items():
        if name in options:
            layer[section][name] = options[name]
    if options.get("voice") == own.tts.voice:
        del layer["tts"]["voice"]  # the Supervisor fills in the default, which must not override a choice on the page
    for (section, name), folders in SHARED_FOLDERS.items():
        present = [share / folder for folder in folders if (share / folder).is_dir()]
        layer[section][name] = [*getattr(getattr(own, section), name), *present]
    if learns_home(addon, options):
        layer["asr"] |= {"hass_api": f"{supervisor}/core", "hass_token": token}
    if addon == "satellite":
        # It shares the host's network in order to be found, but only Home Assistant on this host needs to reach it.
        if "allow_from" not in own.model_fields_set and is_own_address(SUPERVISOR_GATEWAY):
            layer["allow_from"] = [SUPERVISOR_NETWORK]
        # While Home Assistant restarts, the other add-on of the same repository can still hear and speak.
        sibling = f"tcp://{socket.gethostname().removesuffix('-satellite')}:{SERVICES_PORT}"
        layer["satellite"] |= {name: getattr(own.satellite, name) or sibling for name in ("asr_uri", "tts_uri")}
    try:
        return load_settings(file, layer, lambda key: f"option {key[-1]}")
    except SettingsError as error:
        raise SettingsError(f"{error} {FIX}") from None
