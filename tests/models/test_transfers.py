"""Downloads end whatever the host does, and what they leave is resumed or removed."""

import os
import time

import numpy as np
import pytest
from filelock import FileLock
from huggingface_hub import constants

from nookvox.cli.main import main
from nookvox.core.errors import ModelError
from nookvox.models import incoming, transfer
from nookvox.models.store import StoredModel
from nookvox.models.whisper import ensure_whisper
from support.hub import Hub

NAME = "someone/whisper-ct2"
WEIGHTS = np.random.default_rng(0).bytes(4_000_000)
HALF_BYTES = len(WEIGHTS) // 2


@pytest.fixture
def hub(monkeypatch):
    """The downloads run in this process, with no wait between their tries."""
    with Hub() as hub:
        hub.repositories[NAME] = {"config.json": b"{}", "model.bin": WEIGHTS}
        endpoint = hub.env["HF_ENDPOINT"]
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(transfer, "FIRST_RETRY_S", 0)
        yield hub


@pytest.fixture
def slot(tmp_path):
    return StoredModel(tmp_path, "whisper", NAME)


def pull(slot):
    assert (ensure_whisper(NAME, slot.data_dir) / "model.bin").read_bytes() == WEIGHTS
    assert not slot.work.path.exists()


def leave(slot, content, name="model.bin"):
    """Leave a part, as a download that was killed does."""
    part = slot.work.path / incoming.SCRATCH / name
    part.parent.mkdir(parents=True, exist_ok=True)
    part.write_bytes(content)
    return part


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("silent", "sent nothing for 0.1 s"), ("stall", "sent nothing for 0.1 s"), ("drip", "sent (only|nothing)")],
)
def test_a_host_that_hangs_or_drips_is_given_up(hub, slot, monkeypatch, fault, cause):
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.1)
    hub.repositories[NAME]["model.bin"], hub.fault = WEIGHTS[:50_000], fault
    with pytest.raises(ModelError, match=f"{NAME}: cannot download it: the host {cause}.*, in 4 tries. Check"):
        pull(slot)
    assert not slot.work.path.exists()  # too little to be worth keeping


def test_a_host_that_cuts_at_half_and_ignores_range_is_given_up_and_the_half_is_resumed_later(hub, slot):
    hub.fault = "dropped-no-range"
    with pytest.raises(ModelError, match="the connection broke off, in 4 tries"):
        pull(slot)
    assert hub.offsets == [0] * 4
    for hub.fault in ("portal", "html"):
        with pytest.raises(ModelError, match="sign-in page"):
            pull(slot)
    hub.fault = None
    pull(slot)
    assert hub.offsets[-1] == HALF_BYTES


def test_tries_that_get_on_do_not_count(hub, slot, monkeypatch):
    monkeypatch.setattr(transfer, "MIN_GAIN_BYTES", 1)
    hub.fault = "dropped"  # each try brings half of the rest, so the last byte never comes
    with pytest.raises(ModelError, match="broke off"):
        pull(slot)
    assert hub.offsets[-1] == len(WEIGHTS) - 1
    hub.fault = None
    pull(slot)


@pytest.mark.parametrize("part", [bytes(HALF_BYTES), bytes(len(WEIGHTS)), WEIGHTS + b"!"], ids=["half", "all", "more"])
def test_a_wrong_part_is_fetched_anew(hub, slot, part):
    leave(slot, part)
    leave(slot, b"as earlier releases left it", ".cache/huggingface/download/model.bin.incomplete")
    pull(slot)
    assert hub.offsets[-1] == 0


def test_an_interrupted_download_is_listed_and_can_be_removed(slot, capsys):
    leave(slot, WEIGHTS[:HALF_BYTES])
    assert main(["models", "list", "--data-dir", str(slot.data_dir)]) == 0
    assert "interrupted, 2 MB so far" in capsys.readouterr().out
    assert main(["models", "remove", NAME, "--data-dir", str(slot.data_dir)]) == 0
    assert not slot.work.path.exists()


def test_a_part_that_nobody_resumes_for_a_week_is_removed(hub, slot):
    old, recent = (StoredModel(slot.data_dir, "whisper", name) for name in ("medium", "small"))
    leave(recent, b"part")
    for path in (leave(old, b"part"), old.work.path):
        os.utime(path, (time.time() - incoming.KEPT_FOR_S - 1,) * 2)
    pull(slot)
    assert (old.work.path.exists(), recent.work.path.exists()) == (False, True)


def test_another_download_that_stands_still_is_not_waited_for_for_ever(hub, slot, monkeypatch):
    monkeypatch.setattr(incoming, "MAX_STANDSTILL_S", 0.1)
    part = leave(slot, b"part")
    with FileLock(slot.data_dir / "locks" / slot.work.name):
        with pytest.raises(ModelError, match="another nookvox is downloading it, and has stood still"):
            pull(slot)
        slot.work.discard()
    assert part.exists()
