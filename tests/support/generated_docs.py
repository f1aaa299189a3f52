"""The parts of the docs that are made from the code. `script/update-docs` writes them; a test checks them."""

import json
import re
import textwrap
from collections import defaultdict
from dataclasses import replace
from typing import Literal, get_args, get_origin

from nookvox.cli.flags import own_fields, shown_default
from nookvox.core.settings.schema import SECTIONS, Settings
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.machine import Ring, State, step
from rig.tools import ROOT


def sample_events(turn):
    """One of each event that can change the state, for the turn with this id."""
    return [
        *(on.Woke("okay_nabu"), on.SpeechBegan(turn), on.SpeechEnded(turn)),
        *(on.TranscriptReceived(turn, "hello"), on.TranscriptReceived(turn, "")),
        *(on.Answered(turn, "Done."), on.Answered(turn, "Which?", asks=True), on.ReplyBegan(turn, "audio")),
        *(on.Played(turn), on.Finished(turn), on.Failed(turn, "cause"), on.Stopped(), on.Expired()),
        *(on.MuteChanged(True), on.MuteChanged(False), on.TimerChanged(on.TimerChange.FINISHED, "egg")),
        *(on.Announced("audio"), on.Announced("audio", then_listen=True)),
    ]


def state_diagram():
    """Every change of phase that the machine can really make."""
    arrows, seen, waiting = defaultdict(dict), {State()}, [State()]
    while waiting:
        state = waiting.pop(0)
        for event in sample_events(state.turn or "none"):
            after, _ = step(state, event)
            if after.phase is not state.phase:
                is_empty = event == on.TranscriptReceived(state.turn, "")
                arrows[state.phase.value, after.phase.value][type(event).__name__ + " (empty)" * is_empty] = 1
            # What waits for the end of a turn takes the place of idle; that is said once, in the text.
            after = replace(after, turn=after.turn and "any", turns_begun=0, ring=Ring.NO, announcements=())
            if after not in seen:
                seen.add(after)
                waiting.append(after)
    lines = [f"    {source} --> {target}: {', '.join(events)}" for (source, target), events in arrows.items()]
    return "\n".join(["```mermaid", "stateDiagram-v2", "    [*] --> idle", *lines, "```"])


def _description(field):
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    return field.description + (f" One of: {', '.join(choices)}." if choices else "")


def settings_tables():
    lines = []
    for title, schema in {"Shared": Settings, **{f"[{name}]": each for name, each in SECTIONS.items()}}.items():
        lines += [f"## {title}", "", "| Setting | Default | Meaning |", "|---|---|---|"]
        for name, field in own_fields(schema).items():
            default = shown_default(field)
            lines.append(
                f"| `{name}` | {'' if default is None else f'`{json.dumps(default)}`'} | {_description(field)} |"
            )
        lines.append("")
    return "\n".join(lines).strip()


EXAMPLES = {
    "esphome_uri": "tcp://0.0.0.0:6053",
    "quiet_hours": "22:00-07:00",
    "data_dir": "/var/lib/nookvox",
    "zeroconf_host": "192.168.1.20",
    "word_threshold": {"alexa": 0.7},
    "custom_model_dir": ["wake-words"],
    "custom_voice_dir": ["voices"],
    "speaker": "0",
    "pronunciations": {"Siobhan": "shiv-awn"},
    "mic_device": "USB",
    "snd_device": "USB",
    "mic_command": "arecord -q -r 16000 -c 1 -f S16_LE -t raw",
    "snd_command": "aplay -q -r 22050 -c 1 -f S16_LE -t raw",
    "mic_channel_index": 0,
    "length_scale": 1.0,
    "noise_scale": 0.667,
    "noise_w_scale": 0.333,
    "initial_prompt": "Sonos, Roomba, conservatory",
    "hass_token": "your token",
    "token": "a long secret of your own",
}


def _example(name, field):
    if name in EXAMPLES:
        return EXAMPLES[name]
    if (default := shown_default(field)) is not None:
        return default
    endings = {"_uri": "tcp://192.168.1.20:10500", "_wav": "sounds/mine.wav", "_command": "logger -t nookvox"}
    ports = {"wake_uri": "10400", "asr_uri": "10300", "tts_uri": "10200"}
    value = next((value for ending, value in endings.items() if name.endswith(ending)), "Kitchen")
    return value.replace("10500", ports.get(name, "10500"))


def example_file():
    lines = [
        "# Every setting of nookvox. Copy this to ~/.config/nookvox/nookvox.toml, or name it with --config.",
        "# Remove the # before a setting to change it. Each shows its default, or an example if it has none.",
        "",
        "version = 1",
    ]
    for section, schema in {"": Settings, **SECTIONS}.items():
        lines += ["", f"[{section}]"] * bool(section)
        for name, field in own_fields(schema).items():
            value = json.dumps(_example(name, field)).replace('": ', '" = ')
            lines += ["", *textwrap.wrap(_description(field), 118, initial_indent="# ", subsequent_indent="# ")]
            lines.append(f"#{name} = {value}")
    return "\n".join(lines) + "\n"


def _with_generated_part(path, text):
    return re.sub(
        r"(?s)(<!-- generated -->\n).*?(<!-- end -->)", lambda match: f"{match[1]}{text}\n{match[2]}", path.read_text()
    )


def current_files():
    architecture, settings = ROOT / "docs/architecture.md", ROOT / "docs/reference/settings.md"
    return {
        architecture: _with_generated_part(architecture, state_diagram()),
        settings: _with_generated_part(settings, settings_tables()),
        ROOT / "config/nookvox.toml": example_file(),
    }
