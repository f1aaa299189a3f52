"""The failures that nookvox expects. People see their message, and no traceback."""

from nookvox.core.rewording import reworded


class NookvoxError(Exception):
    """The base of all expected failures. Its message names the thing, the cause and the way out."""

    code = "failed"  # sent in Wyoming `error` events

    def __str__(self) -> str:
        return reworded(super().__str__())


class SettingsError(NookvoxError):
    """A setting, a flag or one of the user's files is wrong."""

    code = "bad-settings"


class ModelError(NookvoxError):
    """A model is unknown, damaged or out of reach. Another device would not help."""

    code = "bad-model"


class StoredFileError(NookvoxError):
    """A file in the data folder cannot be used. That never stops a role from running."""


class DamagedModelError(ModelError, StoredFileError):
    """A downloaded model is damaged, and cannot be fetched again."""


class EngineError(NookvoxError):
    """An engine crashed, hung or gave a wrong answer."""

    code = "engine-failed"


class RequestError(NookvoxError):
    """A client sent something that is malformed or past a limit."""

    code = "bad-request"


class PeerError(NookvoxError):
    """Another program could not be reached, went away or reported a failure."""

    code = "peer-failed"


class RefusedError(PeerError):
    """A service answered with an `error` event."""

    def __init__(self, peer: str, text: object, peer_code: object) -> None:
        super().__init__(f"{peer}: {text}")
        self.text, self.peer_code = str(text), str(peer_code)


class SoundError(NookvoxError):
    """A sound device, a sound program or an audio file cannot be used."""

    code = "sound-failed"


def missing_module(error: ImportError, extra: str) -> str:
    """The message for a library that is not installed, with the command that installs its extra."""
    return (
        f'cannot import {error.name or "a library"} ({error}). In the nookvox folder, run `pip install ".[{extra}]"`, '
        "or start with script/run."
    )
