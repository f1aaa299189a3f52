"""Reads the home file and the sentence folders, and explains their mistakes."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from nookvox.asr.home.names import Home
from nookvox.asr.home.sentences import Sentences, built_in, grammar_language
from nookvox.core.errors import SettingsError

_log = logging.getLogger(__name__)

MAX_FILE_BYTES = 4 * 2**20
SENTENCE_KEYS = {"language", "intents", "lists", "expansion_rules", "skip_words", "settings", "responses"}

Model = TypeVar("Model", bound=BaseModel)


class _Loader(yaml.BaseLoader):
    """A YAML loader that keeps every value as text. YAML would make `off` and `No` false, and `1:30` ninety."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(problem=f'"{key.value}" is given twice', problem_mark=key.start_mark)
            seen.add(key.value if isinstance(key, yaml.ScalarNode) else None)
        mapping = super().construct_mapping(node, deep=True)
        merged = mapping.pop("<<", [])
        for more in merged if isinstance(merged, list) else [merged]:
            mapping = more | mapping if isinstance(more, dict) else mapping
        return mapping


def read_home(path: Path) -> Home:
    content = _read(path)
    if not content:
        raise SettingsError(f"{path}: the file is empty. List the home's areas, floors and entities in it.")
    return _checked(Home, content, path)


def sentence_files(folders: Iterable[Path]) -> list[Path]:
    """The YAML files in these folders, without the hidden ones that editors and file managers leave."""
    found = []
    for folder in folders:
        paths = sorted(
            path for path in [*folder.glob("*"), *folder.glob("*/**/*")] if path.suffix.lower() in (".yaml", ".yml")
        )
        found += [path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts)]
    return found


def read_sentences(folders: Iterable[Path]) -> dict[str, list[Sentences]]:
    """The user's sentence files, by language."""
    found = defaultdict(list)
    for folder in folders:
        if not folder.is_dir():
            raise SettingsError(f"{folder}: there is no such folder. --sentences-dir holds files such as en/mine.yaml.")
        if not sentence_files([folder]):
            _log.warning("asr: %s has no sentences yet. They go in files such as en/mine.yaml.", folder)
        for path in sentence_files([folder]):
            language = path.relative_to(folder).parts[0]
            if not re.fullmatch(r"[a-z]{2,3}([-_][a-z]{2,4})?", language, re.IGNORECASE):
                raise SettingsError(f"{path}: it is not in a language's folder. Move it to one such as {folder}/en.")
            content = _read(path)
            for key in content.keys() - SENTENCE_KEYS:
                # Home Assistant passes over other keys, and people keep their anchors under them.
                if meant := get_close_matches(key.lower(), SENTENCE_KEYS, 1, 0.75):
                    raise SettingsError(f'{path}: "{key}" is not a key of a sentences file. Write "{meant[0]}".')
            _complete_ranges(content, grammar_language(language))
            found[grammar_language(language)].append(_checked(Sentences, content | {"source": str(path)}, path))
    return dict(found)


def _complete_ranges(content: dict[str, Any], language: str) -> None:
    """Fill in the missing end of a range from Home Assistant's, since a file may change just one."""
    lists = content.get("lists")
    for name, given in lists.items() if isinstance(lists, dict) else ():
        ends = given.get("range") if isinstance(given, dict) else None
        if isinstance(ends, dict) and not {"from", "to"} <= ends.keys():
            usual = built_in(language).lists.get(name)
            given["range"] = (usual.range.model_dump(by_alias=True) if usual and usual.range else {}) | ends


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
        if len(raw) > MAX_FILE_BYTES:
            raise SettingsError(f"{path}: the file is over the limit of {MAX_FILE_BYTES // 2**20} MB.")
        content = yaml.load(raw, _Loader) or {}
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}. Check the path and its permissions.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "Indent with spaces, not tabs, and put quotes around text that has a colon or begins with a bracket"
        if "twice" in str(error.problem):
            advice = "Join the two"
        elif "\xa0".encode() in b"".join(raw.splitlines()[max(0, line - 2) : line]):
            advice = "There is a no-break space on that line or the one before. Type a plain one"
        raise SettingsError(f"{path}, line {line}: {error.problem}. {advice}.") from None
    except RecursionError:
        raise SettingsError(f"{path}: it is nested too deeply. Check its brackets.") from None
    except yaml.YAMLError:
        raise SettingsError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    if not isinstance(content, dict):
        raise SettingsError(f"{path}: it should be YAML with keys, such as entities: or intents:.")
    return content


def _checked(model: type[Model], content: dict[str, Any], path: Path) -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as failure:
        # A misspelt key also shows as a missing one.
        error = min(failure.errors(), key=lambda each: each["type"] != "extra_forbidden")
        place = " > ".join(f"item {part + 1}" if isinstance(part, int) else part for part in error["loc"])
        cause = {
            "extra_forbidden": "there is no such key. Check its spelling and indentation",
            "string_type": "this should be text. Put quotes around it",
            "string_pattern_mismatch": "this should be one word, such as light or media_player",
            "missing": "this key is missing",
        }.get(error["type"], error["msg"].removeprefix("Value error, "))
        raise SettingsError(f"{path}: {place}: {cause}.") from None
