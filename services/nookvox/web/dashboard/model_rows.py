"""The rows of the page's list of models and voices, as read from the catalogues and the data folder."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from nookvox.core.errors import StoredFileError
from nookvox.models.catalogue import Catalogue
from nookvox.models.store import StoredModel

Row = dict[str, Any]


def published_rows(catalogue: Catalogue) -> list[Row]:
    """A row for each model that can be downloaded."""
    return [
        {"kind": catalogue.kind, "name": entry.name, "language": entry.language, "size_bytes": entry.size_bytes}
        for entry in catalogue.published()
    ]


def present_rows(catalogue: Catalogue, downloads: Mapping[StoredModel, Row]) -> list[Row]:
    """A row for each model that is downloaded, on its way or the user's own. `downloads` are the page's own."""
    rows: dict[str, Row] = {}
    for model in catalogue.installed():
        with suppress(FileNotFoundError):  # it is being removed
            problem = _problem(model, _file_stamps(model))
            can_use = not problem and catalogue.stored_name(model.name) == model.name
            facts = {"problem": problem, "size_bytes": model.size_bytes(), "can_use": can_use}
            rows[model.name] = {"state": "installed", **facts}
    for entry in catalogue.own():
        facts = {"problem": entry.problem, "size_bytes": None, "can_use": not entry.problem}
        rows[entry.name] = {"state": "own", "language": entry.language, **facts}
    for model in dict.fromkeys([*catalogue.incoming(), *(each for each in downloads if each.kind == catalogue.kind)]):
        download = downloads.get(model)
        if not download or download["state"] == "failed":
            if model.work.path.exists() and model.work.is_in_use():
                download = {"state": "elsewhere"}
            elif model.work.path.exists():
                download = download or {"state": "interrupted"}
        if download:
            rows.setdefault(model.name, {})["download"] = download | {"arrived_bytes": model.work.size_bytes()}
    return [{"kind": catalogue.kind, "name": name, **row} for name, row in rows.items()]


def _file_stamps(model: StoredModel) -> frozenset[tuple[str, int, int]]:
    with os.scandir(model.folder) as files:
        return frozenset((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files)


@lru_cache
def _problem(model: StoredModel, _stamps: object) -> str | None:
    """Cached until a file changes, because the check reads all of a model that was copied here."""
    try:
        return model.problem()
    except (StoredFileError, PermissionError) as error:
        return str(error)
