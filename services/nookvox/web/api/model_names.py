"""Maps the model and voice names that clients of OpenAI and LocalAI send to ours."""

import re

from nookvox.models import whisper
from nookvox.web.errors import ApiError
from nookvox.web.roles import Roles

OPENAI_MODELS = {
    "asr": ("whisper-1", "gpt-4o-transcribe", "gpt-4o-mini-transcribe"),
    "tts": ("tts-1", "tts-1-hd", "gpt-4o-mini-tts"),
}
# Names that mean our default: none, OpenAI's with their dated and future variants, and those in LocalAI's examples.
DEFAULT_WHISPER = re.compile(r"|whisper(-1)?|gpt-.*transcribe.*")
DEFAULT_VOICE = re.compile(
    r"|default|piper|tts(-1.*)?|gpt-.*tts.*|alloy|ash|ballad|cedar|coral|echo|fable|marin|nova|onyx|sage|shimmer|verse"
)


async def check_whisper(name: str, roles: Roles) -> None:
    """Raise a 404 if the client names a Whisper model other than the one that is running."""
    if DEFAULT_WHISPER.fullmatch(name.lower()):
        return
    running = (await roles.status("asr")).models
    known = {*running, *filter(None, map(whisper.canonical_name, running))}
    if running and not {name, whisper.canonical_name(name.lower().removeprefix("whisper-"))} & known:
        message = f'the model "{name}" is not running. Ask for whisper-1 or {running[0]}, or change --model.'
        raise ApiError(404, "model_not_found", message, "model")


def chosen_voice(offered: list[str], *names: str | None) -> str | None:
    """The first of `names` that means a particular voice, or None for the default.

    LocalAI calls a voice by its file name, or puts "voice-" before it.
    """
    for name in filter(None, names):
        stem = name.removesuffix(".onnx")
        # A user's own voice can have any name, also one of OpenAI's.
        if own := next((each for each in (stem, stem.lower()) if each in offered), None):
            return own
        if not DEFAULT_VOICE.fullmatch(name.lower()):
            return stem.removeprefix("voice-")
    return None
