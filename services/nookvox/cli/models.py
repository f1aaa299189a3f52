"""`nookvox models`: list, pull, remove and verify the models of every engine."""

import contextlib
import difflib
from collections.abc import Iterator, Sequence

from nookvox.core.errors import ModelError
from nookvox.core.settings.schema import Settings
from nookvox.hosting.engines import catalogues
from nookvox.models.catalogue import Catalogue
from nookvox.models.choices import ChoiceFile
from nookvox.models.store import StoredModel
from nookvox.models.wake_words import WakeWord
from nookvox.wake.engines.registry import wake_engine


def list_models(settings: Settings, everything: bool) -> int:
    """Print the models that are here, and with `everything` also those that can be downloaded."""
    for label, name, status in _rows(settings, everything):
        print(f"{label:<8} {name:<40} {status}")
    if not everything:
        print("Add --all to see what can be downloaded.")
    return 0


def pull(settings: Settings, names: Sequence[str]) -> int:
    """Download the named models, again if they are damaged."""
    for name in names:
        if name in _wake_words(settings):
            print(f"{name} is already installed.")
        else:
            print(f"{name} is in {_catalogue_for(name, catalogues(settings)).ensure(name, thorough=True)}")
    return 0


def remove(settings: Settings, names: Sequence[str]) -> int:
    """Remove all of the named models, or none if one of them is not there."""
    trained = {name: word for name, word in _wake_words(settings).items() if word.note and not word.bundled}
    for model in dict.fromkeys([trained.get(name) or _downloaded_as(name, catalogues(settings)) for name in names]):
        if isinstance(model, WakeWord):
            model.path.unlink()
        else:
            model.remove()
            role = next(each.role for each in catalogues(settings) if each.kind == model.kind)
            ChoiceFile(settings.data_dir, role).forget(model.name)
        print(f"Removed {model.name}.")
    return 0


def verify(settings: Settings) -> int:
    """Check every download against its checksums. The exit status is 1 if one is damaged."""
    problems = {model: model.problem(thorough=True) for each in catalogues(settings) for model in each.installed()}
    for model, problem in problems.items():
        print(f"{model.name}: {problem}. Run `{model.remedy}`." if problem else f"{model.name}: ok")
    if not problems:
        print("No model has been downloaded yet.")
    return 1 if any(problems.values()) else 0


def _wake_words(settings: Settings) -> dict[str, WakeWord]:
    with contextlib.suppress(ModelError):  # the extra is not installed
        return wake_engine(settings).words()
    return {}


def _rows(settings: Settings, everything: bool) -> Iterator[tuple[str, str, str]]:
    downloaded = {catalogue: catalogue.installed() for catalogue in catalogues(settings)}
    for catalogue, models in downloaded.items():
        for model in models:
            yield catalogue.label, model.name, model.problem() or f"installed, {model.size_bytes() // 10**6} MB"
        for model in catalogue.incoming():
            state = "downloading" if model.work.is_in_use() else "interrupted"
            yield catalogue.label, model.name, f"{state}, {model.work.size_bytes() // 10**6} MB so far"
        for entry in catalogue.own():
            yield catalogue.label, entry.name, str(entry.own_file)
    for word in _wake_words(settings).values():
        yield "wake", word.name, "built in" if word.bundled else str(word.path)
    for catalogue, models in downloaded.items() if everything else ():
        for entry in catalogue.published():
            if catalogue.stored(entry.name) not in models:
                size = f", {entry.size_bytes // 10**6} MB" if entry.size_bytes else ""
                speakers = f", {entry.speakers} speakers" if entry.speakers else ""
                yield catalogue.label, entry.name, f"available{size}{speakers}"


def _catalogue_for(name: str, known: Sequence[Catalogue]) -> Catalogue:
    """The catalogue that a name belongs to. A misspelt one goes to the most similar, which suggests the right name."""
    if catalogue := next((each for each in known if each.recognises(name)), None):
        return catalogue
    owners = {listed.lower(): each for each in reversed(known) for listed in each.names()}
    (nearest,) = difflib.get_close_matches(name.lower(), owners, n=1, cutoff=0)
    return owners[nearest]


def _downloaded_as(name: str, known: Sequence[Catalogue]) -> StoredModel:
    for catalogue in known:
        wanted = (catalogue.stored_name(name) or name).casefold()
        for model in (*catalogue.installed(), *catalogue.incoming()):
            if model.name.casefold() == wanted:
                return model
    raise ModelError(f'"{name}" is not a downloaded model, so nothing was removed. See `nookvox models list`.')
