"""The one schema of settings. Flags, variables, the example file and the reference page all come from it."""

from ipaddress import IPv4Address
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import BaseModel, ConfigDict, Field, SecretStr
from pydantic_settings import NoDecode

from nookvox.core.setting_types import (
    Command,
    Device,
    Folded,
    Folder,
    Folders,
    Language,
    NameOrNumber,
    NameOrPath,
    Names,
    Networks,
    Pairs,
    Uri,
    WebAddress,
)

DEFAULT_VOICE = "en_US-ljspeech-medium"

Threshold = Annotated[float, Field(gt=0, le=1)]
Rate = Annotated[int, Field(ge=8000, le=192000)]
Width = Annotated[int, Field(ge=1, le=4)]
Channels = Annotated[int, Field(ge=1, le=16)]
Threads = Annotated[int, Field(ge=0, le=256)]
ComputeType = Literal[
    "auto", "int8", "int8_float32", "int8_float16", "int8_bfloat16", "int16", "float16", "bfloat16", "float32"
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


class Role(Section):
    uri: Uri
    zeroconf_name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9 _-]{0,59}$")] | None = None
    """Name on the network. Unset, it is made from the role, the port and an id kept in the data folder."""


class WakeSettings(Role):
    """Wake words, for the wake service and for the satellite's own detector."""

    uri: Uri = "tcp://0.0.0.0:10400"
    """Where the service listens."""
    wake_word_name: Annotated[Names, Field(min_length=1)] = ["okay_nabu"]
    """Words that the satellite listens for, and that the service hears when a client names none."""
    threshold: Threshold = 0.5
    """Score, up to 1, that counts as the word. Lower it if the word is missed; raise it against false wakes."""
    word_threshold: Annotated[dict[str, Threshold], NoDecode, Pairs] = {}
    """Thresholds for single words, such as alexa=0.7."""
    trigger_level: int = Field(default=1, ge=1, le=10)
    """How many 80 ms steps in a row must reach the threshold."""
    refractory_seconds: float = Field(default=2.0, ge=0, le=60)
    """How long a word is ignored after it was heard."""
    custom_model_dir: Folders = []
    """Folders of your own .tflite and .onnx words. The folder wake-words in the data folder is always read."""
    engine: Annotated[Literal["streaming", "openwakeword"], Folded] = "streaming"
    """streaming is nookvox's own; openwakeword needs the extra of that name."""


class AsrSettings(Role):
    """Speech to text."""

    uri: Uri = "tcp://0.0.0.0:10300"
    """Where the service listens."""
    model: NameOrPath = "auto"
    """Whisper model: auto, a name from `nookvox models list`, a Hugging Face repository, or a folder."""
    language: Language = "auto"
    """Language for clients that name none; auto detects it."""
    beam_size: int = Field(default=0, ge=0, le=10)
    """Beams for every decode. 0 starts narrow and widens only for a doubtful result."""
    compute_type: Annotated[ComputeType, Folded] = "auto"
    """CTranslate2's number format."""
    cpu_threads: Threads = 0
    """Threads for the engine; 0 lets the probe choose."""
    end_silence_seconds: float = Field(default=0.7, ge=0, le=5)
    """Silence after which the service ends a live utterance itself; 0 leaves that to the client."""
    word_check: bool = True
    """Require the start-up self-test to hear its English words. Turn it off for a fine-tune without English."""


class TtsSettings(Role):
    """Text to speech."""

    uri: Uri = "tcp://0.0.0.0:10200"
    """Where the service listens."""
    voice: NameOrPath = DEFAULT_VOICE
    """Piper voice for clients that name none: a name from `nookvox models list --all`, or an .onnx file."""
    speaker: NameOrNumber | None = None
    """Speaker of that voice, by name or number, if it has several."""
    custom_voice_dir: Folders = []
    """Folders of your own voices (NAME.onnx with NAME.onnx.json). voices in the data folder is always read."""
    length_scale: float | None = Field(default=None, ge=0.25, le=4)
    """Above 1 speaks slower, below 1 faster. Unset, the voice's own value."""
    noise_scale: float | None = Field(default=None, ge=0, le=2)
    """Variation in the sound. Unset, the voice's own value."""
    noise_w_scale: float | None = Field(default=None, ge=0, le=2)
    """Variation in the rhythm. Unset, the voice's own value."""
    sentence_silence: float = Field(default=0.1, ge=0, le=5)
    """Seconds of silence between sentences."""
    cpu_threads: Threads = 0
    """Threads for the engine; 0 lets the probe choose."""


class SatelliteSettings(Role):
    """The device with the microphone and the speaker."""

    uri: Uri = "tcp://0.0.0.0:10700"
    """Where Home Assistant reaches the satellite."""
    name: str | None = Field(default=None, max_length=100)
    """Name in Home Assistant. Unset, the host name."""
    area: str | None = Field(default=None, max_length=100)
    """Area to suggest to Home Assistant."""
    mic_device: NameOrNumber | None = None
    """Microphone, by number or part of its name. Unset, the system's default."""
    snd_device: NameOrNumber | None = None
    """Speaker, by number or part of its name. Unset, the system's default."""
    mic_command: Command | None = None
    """Program that writes raw audio to its output, in place of a microphone device. It runs without a shell."""
    mic_command_rate: Rate = 16000
    """Its samples per second."""
    mic_command_width: Width = 2
    """Its bytes per sample."""
    mic_command_channels: Channels = 1
    """Its channels."""
    snd_command: Command | None = None
    """Program that plays raw audio from its input, in place of a speaker device. It runs without a shell."""
    snd_command_rate: Rate = 22050
    """Its samples per second."""
    snd_command_width: Width = 2
    """Its bytes per sample."""
    snd_command_channels: Channels = 1
    """Its channels."""
    chime: bool = True
    """Play a short sound on hearing the wake word."""
    wake_on: Annotated[Literal["device", "service", "home-assistant"], Folded] = "device"
    """Where the wake word is detected. All but device send the room's sound there all the time."""
    wake_uri: Uri | None = None
    """Wake service to use; implies wake_on = service, which otherwise finds one over zeroconf."""
    end_silence_seconds: float = Field(default=0.7, ge=0.2, le=5)
    """Silence that ends a command."""
    language: Language = "en"
    """Language of commands while Home Assistant is not connected."""
    asr_uri: Uri | None = None
    """Speech-to-text service for when Home Assistant is not connected. Unset, it is found over zeroconf."""
    tts_uri: Uri | None = None
    """Text-to-speech service for when Home Assistant is not connected. Unset, it is found over zeroconf."""
    handle_uri: Uri | None = None
    """Wyoming handle service that answers commands while Home Assistant is not connected."""
    hass_api: WebAddress = "http://homeassistant.local:8123"
    """Home Assistant's address, for its conversation API."""
    hass_token: SecretStr | None = None
    """Long-lived access token. With it, the conversation API answers commands that arrive without a pipeline."""


class Settings(Section):
    """Shared by all roles."""

    version: Literal[1] = 1
    """Format of the settings file."""
    data_dir: Folder = Field(default_factory=lambda: user_data_path("nookvox"))
    """Where models, builds and state are kept. Unset, ~/.local/share/nookvox."""
    debug: bool = False
    """Log in detail."""
    zeroconf: bool = True
    """Advertise on the network, and look for services there."""
    zeroconf_host: IPv4Address | None = None
    """Address to advertise. Unset, this host's own."""
    allow_from: Networks = ["private"]
    """Who may connect: addresses, subnets, private (private, link-local and this host's subnets) or any."""
    device: Device = "auto"
    """auto, cpu, cuda[:N] or rocm[:N]. A named GPU never falls back to another device."""
    auto_install_builds: bool = False
    """Install the CUDA or ROCm build unasked when the probe finds a GPU for it."""

    wake: WakeSettings = WakeSettings()
    asr: AsrSettings = AsrSettings()
    tts: TtsSettings = TtsSettings()
    satellite: SatelliteSettings = SatelliteSettings()


SECTIONS: dict[str, type[Role]] = {
    "wake": WakeSettings,
    "asr": AsrSettings,
    "tts": TtsSettings,
    "satellite": SatelliteSettings,
}
