"""The commands and their arguments."""

import argparse
from pathlib import Path

from nookvox.cli.flags import COMMON_SETTINGS, add_settings, add_shared_uri
from nookvox.cli.short_help import shorten_help
from nookvox.core.net.uri import parse_uri
from nookvox.core.settings.schema import SECTIONS
from nookvox.core.wyoming.info import VERSION

ROLES = tuple(SECTIONS)
SERVICES = ("wake", "asr", "tts")
ENGINE_SETTINGS = (*COMMON_SETTINGS, "device")
CONTROLS = {
    "trigger": "Start listening, as the wake word does.",
    "stop": "End the turn, the reply or the ringing; or else the music.",
    "mute": "Stop listening, until unmuted.",
    "unmute": "Listen again.",
    "volume": "Set or show the volume of the voice.",
    "music-volume": "Set or show the volume of the music.",
    "music": "Pause, resume, stop or mute the music.",
    "sensitivity": "Set or show how readily the wake words are heard.",
    "wake-words": "Choose or show the wake words.",
    "wake-sound": "Set or show whether the wake sound is played.",
    "end-silence": "Set or show the silence that ends a command.",
    "forget-key": "Forget the ESPHome link's encryption key, so that Home Assistant can set a new one.",
    "forget-services": "Forget the services that were found over zeroconf, and look for them anew.",
    "timers": "List the timers as JSON.",
    "cancel-timer": "Cancel a timer.",
    "state": "Print the state as JSON.",
    "events": "Print each step as it happens, one JSON object on a line.",
}


def _uri(text: str) -> str:
    try:
        return str(parse_uri(text))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} will not do: {error}") from None


def _role(text: str) -> str:
    if text not in ROLES:
        raise argparse.ArgumentTypeError(f"no role is called {text!r}. Choose from: {', '.join(ROLES)}")
    return text


def build_parser() -> argparse.ArgumentParser:
    # An abbreviation that works today would break when a flag is added.
    parser = argparse.ArgumentParser(
        prog="nookvox", description="A local voice satellite for Home Assistant.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"nookvox {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, summary: str, under: "argparse._SubParsersAction[argparse.ArgumentParser]" = commands
    ) -> argparse.ArgumentParser:
        return under.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    run = command("run", "Run several roles in one process; all of them by default.")
    run.add_argument("roles", nargs="*", type=_role, metavar="ROLE", help=", ".join(ROLES))
    add_settings(run, ROLES, shared=None)
    add_shared_uri(run, SERVICES)
    satellite = command("satellite", "Run the microphone and speaker, with the wake word on this device.")
    add_settings(satellite, ["satellite", "wake"], endpoint="satellite", shared=None)
    for each in (run, satellite):
        each.add_argument("--forget", action="store_true", help="Choose services over zeroconf anew.")
    for role, summary in (("wake", "wake words"), ("asr", "speech to text"), ("tts", "text to speech")):
        add_settings(command(role, f"Serve {summary}."), [role], endpoint=role, shared=None)
    web = command("web", "Serve the page and the HTTP API, for the other roles that are running.")
    add_settings(web, ["web"], endpoint="web", shared=(*COMMON_SETTINGS, "allow_from"))

    demo = command("demo", "Take one spoken question through the satellite and all three services.")
    demo.add_argument("--input", type=Path, metavar="FILE", help="A recording of a wake word and a question.")
    demo.add_argument("--output", type=Path, metavar="FILE", help="Where to write the spoken reply, as WAV.")
    add_settings(demo, ["wake", "asr", "tts"], shared=ENGINE_SETTINGS)

    transcribe = command("transcribe", "Print the words in recordings.")
    transcribe.add_argument("files", nargs="+", type=Path, metavar="FILE", help="WAV, FLAC, MP3, Ogg and more.")
    say = command("say", "Speak a text.")
    say.add_argument("text", metavar="TEXT")
    say.add_argument("--output", type=Path, metavar="FILE", help="Write a WAV file, and do not play it.")
    for each, role in ((transcribe, "asr"), (say, "tts")):
        each.add_argument("--uri", type=_uri, help="Use this running service, and load no model here.")
        add_settings(each, [role], shared=ENGINE_SETTINGS)

    train = command("train", "Make a wake word from a typed phrase.")
    train.add_argument("phrase", nargs="+", metavar="PHRASE", help='Such as "hey computer".')
    train.add_argument("--language", default="en", help="The language in which it is said. [en]")
    train.add_argument("--sounds-like", metavar="TEXT", help="A spelling for the sound, if the written one misleads.")
    train.add_argument(
        "--sample", type=Path, metavar="FILE", help="Write a WAV file of the phrase, to check its sound."
    )
    for flag, what in (("--recordings", "the phrase, once in each"), ("--mistakes", "what woke it wrongly")):
        about = f"Recordings of {what}, or folders of them."
        train.add_argument(flag, nargs="+", action="extend", default=[], type=Path, metavar="FILE", help=about)
    train.add_argument("--replace", action="store_true", help="Replace a word of the same name.")
    add_settings(train, shared=["data_dir", "debug"])

    probe = command("probe", "Show the hardware, and the plan for each engine with its reasons.")
    add_settings(probe, ["asr"], shared=ENGINE_SETTINGS)
    discover = command("discover", "List the Wyoming services on the network.")
    add_settings(discover)
    for each in (probe, discover):
        each.add_argument("--json", action="store_true", help="Print JSON.")

    models = command("models", "Manage speech-to-text models, voices and wake words.")
    actions = models.add_subparsers(dest="action", required=True, metavar="ACTION")
    listing = command("list", "List the models that are installed.", actions)
    listing.add_argument("--all", action="store_true", help="Also list those that can be downloaded.")
    pull, remove = command("pull", "Download models.", actions), command("remove", "Delete models.", actions)
    for each in (pull, remove):
        each.add_argument("names", nargs="+", metavar="NAME")
    for each in (listing, pull, remove, command("verify", "Check every downloaded file's checksum.", actions)):
        add_settings(each)

    builds = command("builds", "Manage the CUDA and ROCm builds.")
    actions = builds.add_subparsers(dest="action", required=True, metavar="ACTION")
    install, remove = command("install", "Install a build.", actions), command("remove", "Delete a build.", actions)
    install.add_argument("--from", dest="source", type=Path, metavar="FILE", help="CTranslate2's ROCm zip or wheel.")
    install.add_argument("--piper", action="store_true", help="Also install onnxruntime's GPU provider, for Piper.")
    for each in (install, remove):
        each.add_argument("name", metavar="cuda|rocm")
    for each in (command("list", "List the builds.", actions), install, remove):
        add_settings(each)

    ctl = command("ctl", "Control the satellite that runs on this host.")
    actions = ctl.add_subparsers(dest="action", required=True, metavar="ACTION")
    for action, summary in CONTROLS.items():
        each = command(action, summary, actions)
        if action in ("volume", "music-volume", "sensitivity"):
            each.add_argument("percent", nargs="?", type=int, metavar="0..99" if action == "sensitivity" else "0..100")
        if action == "music":
            each.add_argument("music_action", choices=("pause", "resume", "stop", "mute", "unmute"))
        if action == "wake-words":
            each.add_argument("words", nargs="*", metavar="NAME")
        if action == "wake-sound":
            each.add_argument("switch", nargs="?", choices=("on", "off"))
        if action == "end-silence":
            each.add_argument("seconds", nargs="?", type=float, metavar="SECONDS")
        if action == "cancel-timer":
            which = each.add_mutually_exclusive_group()
            which.add_argument("timer", nargs="?", metavar="ID_OR_NAME", help="Not needed if there is only one.")
            which.add_argument("--all", action="store_true", help="Cancel every timer.")
        each.add_argument("--uri", type=_uri, help="The satellite's own --uri, if it was given one.")
        add_settings(each, shared=["data_dir"])

    doctor = command("doctor", "Check this installation, and say how to fix what is wrong.")
    doctor.add_argument(
        "roles", nargs="*", type=_role, metavar="ROLE", help="The roles that this host runs; all by default."
    )
    doctor.add_argument(
        "--turn", action="store_true", help="Also have the running satellite ask the time, to try each stage of a turn."
    )
    add_settings(doctor, ["satellite", "asr", "tts", "wake"], shared=None)
    health = command("health", "Exit with 0 if the service works, and with 1 if not.")
    health.add_argument("uri", type=_uri, metavar="URI")
    add_settings(health, shared=["debug"])
    for name, each in commands.choices.items():
        shorten_help(name, each)
    return parser
