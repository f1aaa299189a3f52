"""The one schema of settings. Flags, variables, the example file and the reference page all come from it."""

from dataclasses import dataclass, field
from ipaddress import IPv4Address
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, SecretStr, ValidationInfo, field_validator
from pydantic_settings import NoDecode

from nookvox.core.settings.types import (
    Command,
    Device,
    File,
    Folder,
    Folders,
    Hours,
    Language,
    Lowercased,
    NameOrNumber,
    NameOrPath,
    Names,
    Networks,
    Pairs,
    Pronunciations,
    Token,
    Uri,
    WebAddress,
)

DEFAULT_VOICE = "en_US-ljspeech-medium"
MIN_END_SILENCE_S, MAX_END_SILENCE_S = 0.2, 5

Threshold = Annotated[float, Field(gt=0, le=1)]
Rate = Annotated[int, Field(ge=8000, le=192000)]
Width = Annotated[int, Field(ge=1, le=4)]
Channels = Annotated[int, Field(ge=1, le=16)]
Threads = Annotated[int, Field(ge=0, le=256)]
ComputeType = Literal[
    "auto", "int8", "int8_float32", "int8_float16", "int8_bfloat16", "int16", "float16", "bfloat16", "float32"
]


class Section(BaseModel):
    """The base of every group of settings. Each field's docstring is its help text."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_true_for_a_number(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[info.field_name or ""].annotation is not bool:
            raise ValueError("this setting is not a switch")
        return value


class Role(Section):
    """The settings that every role with a Wyoming endpoint has."""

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
    """Thresholds for single words, such as alexa=0.7. microWakeWord models otherwise use their own."""
    trigger_level: int = Field(default=1, ge=1, le=10)
    """How many 80 ms steps in a row must reach the threshold."""
    refractory_seconds: float = Field(default=2.0, ge=0, le=60)
    """How long a word is ignored after it was heard."""
    second_opinion: bool = True
    """Have speech to text check doubtful detections, if that service is on this host or second_opinion_uri is set."""
    second_opinion_uri: Uri | None = None
    """Speech-to-text service for that check. It gets two seconds of the room's sound at each doubtful detection."""
    custom_model_dir: Folders = []
    """Folders of your own openWakeWord and microWakeWord models. wake-words in the data folder is always read."""
    engine: Annotated[Literal["streaming", "openwakeword"], Lowercased] = "streaming"
    """streaming is nookvox's own; openwakeword needs the extra of that name."""


class AsrSettings(Role):
    """Speech to text."""

    uri: Uri = "tcp://0.0.0.0:10300"
    """Where the service listens."""
    model: NameOrPath = "auto"
    """auto, a Whisper or Parakeet model from `nookvox models list`, a Hugging Face repository, or a folder."""
    language: Language = "auto"
    """Language for clients that name none; auto detects it."""
    beam_size: int = Field(default=0, ge=0, le=10)
    """Beams for decoding; 0 means 5. With 1 it is a little faster, and makes more mistakes."""
    initial_prompt: str | None = Field(default=None, max_length=2000)
    """Text that Whisper takes to have gone before, such as names. It slows a model above small a lot."""
    whisper_task: Annotated[Literal["transcribe", "translate"], Lowercased] = "transcribe"
    """translate gives English text for any language."""
    compute_type: Annotated[ComputeType, Lowercased] = "auto"
    """The number format of the model's arithmetic."""
    cpu_threads: Threads = 0
    """Threads for the engine; 0 lets the probe choose."""
    end_silence_seconds: float = Field(default=0.7, ge=0, le=5)
    """Silence after which the service ends a live utterance itself; 0 leaves that to the client."""
    word_check: bool = True
    """Require the start-up self-test to hear its English words. Turn it off for a fine-tune without English."""
    hass_api: WebAddress = "http://homeassistant.local:8123"
    """Home Assistant's address."""
    hass_token: SecretStr | None = None
    """An administrator's long-lived access token. With it, this home's names are fetched from Home Assistant."""
    hass_token_file: File | None = None
    """A file that holds the token for fetching this home's names, which keeps it out of the list of processes."""
    home: File | None = None
    """YAML file of this home's areas, floors and entities."""
    sentences_dir: Folders = []
    """Folders of your own sentences, laid out like Home Assistant's custom_sentences."""
    guide_model: NameOrPath = "auto"
    """Whisper model that searches for the home's commands, on the CPU. auto uses the model that transcribes."""
    end_by_meaning: bool = True
    """With a home, wait less after a complete command and more after an unfinished one. Turn it off for an LLM."""

    @property
    def knows_home(self) -> bool:
        """Whether transcripts are to be matched against a home's names and sentences."""
        given = self.hass_token or self.hass_token_file or self.home or self.sentences_dir
        return bool(given) and self.whisper_task == "transcribe"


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
    pronunciations: Pronunciations = {}
    """How to say your own words and phrases, such as Siobhan=shiv-awn."""
    cpu_threads: Threads = 0
    """Threads for the engine; 0 lets the probe choose."""


class SatelliteSettings(Role):
    """The device with the microphone and the speaker."""

    uri: Uri = "tcp://0.0.0.0:10700"
    """Where Home Assistant's Wyoming integration reaches the satellite. Health checks use it too."""
    home_assistant_link: Annotated[Literal["both", "esphome", "wyoming"], Lowercased] = "both"
    """How Home Assistant may add it. ESPHome has more features; both offers each until one is added."""
    esphome_uri: Uri | None = None
    """Where the ESPHome integration reaches it. Unset, port 6053 at uri's host; if taken, uri's port plus 10000."""
    name: str | None = Field(default=None, min_length=1, max_length=100)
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
    mic_channel_index: int | None = Field(default=None, ge=0, le=15)
    """The one channel to use, from 0. Unset, all are mixed."""
    mic_volume_multiplier: float = Field(default=1.0, gt=0, le=100)
    """Fixed gain for the microphone."""
    mic_noise_suppression: int = Field(default=0, ge=0, le=4)
    """Noise suppression, from 0 (off) to 4. Whisper seldom gains from it."""
    mic_auto_gain: int = Field(default=0, ge=0, le=31)
    """The most decibels by which quiet speech is raised; 0 is off."""
    echo_cancellation: Annotated[Literal["linear", "webrtc", "off"], Lowercased] = "linear"
    """How the speaker's sound is taken out of the microphone, so that you are heard over a reply or music."""
    echo_monitor: str = Field(default="auto", min_length=1)
    """The speaker on which other programs' sound is cancelled too: auto, off, or a name in `pactl list short sinks`."""
    snd_volume_multiplier: float = Field(default=1.0, ge=0, le=10)
    """Fixed gain for the speaker, on top of the volumes."""
    snd_lead_in_seconds: float = Field(default=0, ge=0, le=3)
    """Quiet played before each sound, for speakers that swallow the start."""
    duck_volume: float = Field(default=0.2, ge=0, le=1)
    """Loudness of other programs during a turn, with PulseAudio or PipeWire; 1 leaves them alone."""
    music_duck_volume: float = Field(default=0.2, ge=0, le=1)
    """Loudness of the satellite's own music during a turn, an announcement or a timer's ring."""
    quiet_hours: Hours | None = None
    """When the voice is lowered, such as 22:00-07:00, by this host's clock. Timers still ring at the usual volume."""
    quiet_volume: int = Field(default=40, ge=0, le=100)
    """The highest volume of the voice in the quiet hours, in percent."""
    chime: bool = True
    """Play the wake sound, and the done sound if the reply keeps you waiting."""
    awake_wav: File | None = None
    """Your own wake sound: WAV, FLAC, MP3 or Ogg."""
    done_wav: File | None = None
    """Your own done sound."""
    error_wav: File | None = None
    """Your own error sound."""
    timer_finished_wav: File | None = None
    """Your own timer sound."""
    timer_ring_seconds: float = Field(default=60, ge=1, le=3600)
    """How long a timer rings if nobody stops it."""
    follow_up: bool = True
    """After a reply that asks a question, listen again without the wake word."""
    wake_on: Annotated[Literal["device", "service", "home-assistant"], Lowercased] = "device"
    """Where the wake word is detected. All but device send the room's sound there all the time."""
    wake_uri: Uri | None = None
    """Wake service to use; implies wake_on = service, which otherwise finds one over zeroconf."""
    stop_word: Names = ["stop"]
    """Wake word models that end a reply, a ring or music, such as one from `nookvox train`. They run on this device."""
    trained_words_uri: Uri | None = None
    """Wake service whose trained words this satellite copies. Unset, it is found over zeroconf."""
    end_silence_seconds: float = Field(default=0.7, ge=MIN_END_SILENCE_S, le=MAX_END_SILENCE_S)
    """Silence that ends a command, unless the speech-to-text service decides that itself."""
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
    event_uri: Uri | None = None
    """Wyoming event service that is told of each step, for LEDs."""
    startup_command: Command | None = None
    """Runs when the satellite has started."""
    connected_command: Command | None = None
    """Runs when Home Assistant has connected."""
    disconnected_command: Command | None = None
    """Runs when Home Assistant has disconnected."""
    detect_command: Command | None = None
    """Runs when the satellite is idle again."""
    detection_command: Command | None = None
    """Runs when the wake word is heard. Input: its name."""
    streaming_start_command: Command | None = None
    """Runs when a command's audio starts to be sent."""
    stt_start_command: Command | None = None
    """Runs when the speaker begins."""
    stt_stop_command: Command | None = None
    """Runs when the speaker has finished."""
    streaming_stop_command: Command | None = None
    """Runs when a command's audio stops being sent."""
    transcript_command: Command | None = None
    """Runs when the command is recognised. Input: its text."""
    synthesize_command: Command | None = None
    """Runs when the reply is known. Input: its text."""
    tts_start_command: Command | None = None
    """Runs when a reply or announcement begins."""
    tts_stop_command: Command | None = None
    """Runs when all of its audio has arrived."""
    tts_played_command: Command | None = None
    """Runs when it has been played."""
    error_command: Command | None = None
    """Runs when a turn fails. Input: the cause."""
    timer_started_command: Command | None = None
    """Runs when a timer starts. Input: JSON."""
    timer_updated_command: Command | None = None
    """Runs when a timer changes. Input: JSON."""
    timer_cancelled_command: Command | None = None
    """Runs when a timer is cancelled. Input: its id."""
    timer_finished_command: Command | None = None
    """Runs when a timer ends. Input: its id."""

    @property
    def wakes_on_device(self) -> bool:
        return self.wake_on == "device" and not self.wake_uri


class WebSettings(Section):
    """The page and the HTTP API."""

    uri: Uri = "tcp://127.0.0.1:10800"
    """Where the page and the API listen. Any address but loopback needs a token."""
    token: Token | None = None
    """Secret that clients must send, of 8 characters or more. Other accounts can read a command line."""
    ingress: bool = False
    """Admit Home Assistant's ingress, at 172.30.32.2, without a token. For add-ons."""
    recent_turns: bool = True
    """Keep the latest turns in memory, for the page."""
    wake_uri: Uri | None = None
    """Wake service to show. Unset, the one on this host."""
    asr_uri: Uri | None = None
    """Speech-to-text service to use. Unset, the one on this host."""
    tts_uri: Uri | None = None
    """Text-to-speech service to use. Unset, the one on this host."""


@dataclass
class _Sources:
    """Where each setting was given. Settings with equal values are equal, whatever their sources."""

    by_key: dict[tuple[str, str], str] = field(default_factory=dict, compare=False)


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
    wizard_names: bool = False
    """Also list the services as faster-whisper and piper, the only names that Home Assistant's wizard accepts."""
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
    web: WebSettings = WebSettings()

    _sources: _Sources = PrivateAttr(default_factory=_Sources)

    def source_of(self, section: str, name: str) -> str | None:
        """Where the user has given a setting, such as "the flag --model". None if it has its default."""
        return self._sources.by_key.get((section, name))

    def note_source(self, section: str, name: str, source: str) -> None:
        self._sources.by_key[section, name] = source


SECTIONS: dict[str, type[Section]] = {
    "wake": WakeSettings,
    "asr": AsrSettings,
    "tts": TtsSettings,
    "satellite": SatelliteSettings,
    "web": WebSettings,
}
