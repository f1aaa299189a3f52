"""Parakeet's catalogue: it turns a name or a user's folder into a folder that onnx-asr loads."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from nookvox.asr.engines.parakeet.config import CONFIG, DECODER, ENCODER, VOCABULARY
from nookvox.core.errors import ModelError
from nookvox.models import hub
from nookvox.models.catalogue import Catalogue, Entry
from nookvox.models.conversion import convert

CONVERTER = "nookvox.asr.engines.parakeet.converter"
ORIGINAL_FILES = (CONFIG, "tokenizer.json", "model.safetensors")
ONNX_FILES = (CONFIG, VOCABULARY, f"{DECODER}.int8.onnx", f"{ENCODER}.int8.onnx")


class _Source(NamedTuple):
    """Where a model is published."""

    repository: str
    revision: str
    files: tuple[str, ...]
    size_mb: int
    language: str | None = None


# NVIDIA publishes the English model only in NeMo's format, so that one is the export by onnx-asr's author.
CATALOGUE = {
    "parakeet": _Source(
        "nvidia/parakeet-tdt-0.6b-v3", "541d1f99c6b0c3cd0b11a95167540bb8edefd82b", ORIGINAL_FILES, 2510
    ),
    "parakeet.en": _Source(
        "istupakov/parakeet-tdt-0.6b-v2-onnx", "0bbb45a3365852604aef28b538a8f066f4ccaa85", ONNX_FILES, 661, "en"
    ),
}
# The names that NVIDIA, onnx-asr and sherpa-onnx use.
ALIASES = {
    form.format(f"parakeet-tdt-0.6b-v{version}"): name
    for name, version in (("parakeet", 3), ("parakeet.en", 2))
    for form in ("{}", "nvidia/{}", "istupakov/{}-onnx", "nemo-{}", "sherpa-onnx-nemo-{}-int8")
}


class ParakeetModels(Catalogue):
    """Parakeet's models. A user names one of the catalogue, or a folder in onnx-asr's format."""

    kind = label = "parakeet"
    role = "asr"

    def published(self) -> list[Entry]:
        return [Entry(name, source.size_mb * 10**6, source.language) for name, source in CATALOGUE.items()]

    def stored_name(self, name: str) -> str | None:
        name = ALIASES.get(name.lower(), name.lower())
        return name if name in CATALOGUE else None

    def recognises(self, name: str) -> bool:
        return any(Path(name).glob(f"{ENCODER}*.onnx")) if Path(name).is_absolute() else super().recognises(name)

    def ensure(self, name: str, *, thorough: bool = False) -> Path:
        if Path(name).is_absolute():
            return Path(name)
        if not (stored := self.stored_name(name)):
            raise ModelError(f'no Parakeet model is called "{name}". Choose from: {", ".join(CATALOGUE)}.')
        return self.stored(stored).ensure(partial(_fetch, CATALOGUE[stored]), thorough=thorough)


def _fetch(source: _Source, folder: Path, scratch: Path) -> str:
    commit, files = hub.list_files(source.repository, source.revision)
    paths = list(
        hub.download(source.repository, commit, [each for each in files if each.path in source.files], scratch)
    )
    if source.files == ORIGINAL_FILES:
        convert(CONVERTER, scratch, folder, source.repository)
    else:
        for path in paths:
            path.rename(folder / path.name)
    return f"{source.repository}@{commit}"
