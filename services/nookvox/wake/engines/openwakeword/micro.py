"""Runs microWakeWord models, the family that ESPHome devices use."""

from pathlib import Path

from nookvox.core.audio.pcm import Samples, to_pcm
from nookvox.core.errors import ModelError
from nookvox.wake.engines.openwakeword.words import MICRO_BANDS, tflite_shapes


class MicroWord:
    """One microWakeWord model. It keeps a state of its own, so each stream needs another."""

    def __init__(self, manifest_path: Path) -> None:
        from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures, microwakeword

        from nookvox.models.micro_manifest import read_micro_manifest  # it brings pydantic, which is 10 MB

        manifest = read_micro_manifest(manifest_path)
        model = manifest_path.parent / manifest.file_name
        try:
            if tflite_shapes(model.read_bytes())[0][2:] != [MICRO_BANDS]:
                raise ValueError("it is not a microWakeWord model")
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            fix = f'Put the whole model there, or correct "model" in {manifest_path.name}'
            raise ModelError(f'wake word "{manifest_path.stem}": cannot load {model}: {cause}. {fix}.') from None
        self._features = MicroWakeWordFeatures()
        self._model = MicroWakeWord(
            manifest_path.stem,
            wake_word=manifest.wake_word,
            tflite_model=model,
            probability_cutoff=manifest.micro.probability_cutoff,
            sliding_window_size=manifest.micro.sliding_window_size,
            trained_languages=[],
            libtensorflowlite_c_path=next(Path(microwakeword.__file__).with_name("lib").glob("*tensorflowlite_c.*")),
        )

    def score(self, step: Samples) -> float:
        """The best score within a step. The model gives one every 30 ms."""
        frames = self._features.process_streaming(to_pcm(step))
        return max((self._model.process_streaming_prob(frame) or 0.0 for frame in frames), default=0.0)
