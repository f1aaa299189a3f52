"""openWakeWord's descriptor."""

from collections.abc import Sequence

from nookvox.hardware.descriptor import Attribution
from nookvox.models.wake_words import WakeWord, bundled_folder, installed_words
from nookvox.wake.descriptor import WakeDescriptor
from nookvox.wake.engines.openwakeword.config import OpenWakeWordConfig


class OpenWakeWord(WakeDescriptor):
    """The words of openWakeWord and microWakeWord. The setting wake.engine picks the front end that feeds them."""

    name = "openWakeWord"
    attribution = Attribution("openWakeWord", "https://github.com/dscripka/openWakeWord")
    engine_class = "nookvox.wake.engines.openwakeword.engine:OpenWakeWordEngine"

    def is_chosen(self) -> bool:
        """Always, since both values of wake.engine are its front ends. So it comes last in the registry."""
        return True

    def words(self) -> dict[str, WakeWord]:
        return installed_words(self.settings.data_dir, self.settings.wake.custom_model_dir, self.settings.wake.engine)

    def config(self, default_words: Sequence[WakeWord]) -> OpenWakeWordConfig:
        paths = tuple(word.path for word in default_words)
        return OpenWakeWordConfig(self.settings.wake.engine, paths, bundled_folder(), self.settings.data_dir / "cache")
