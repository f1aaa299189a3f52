import errno
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from nookvox.core.stored import Stored, StoredFile


class Switch(Stored):
    on: bool = False


@pytest.fixture
def file(tmp_path):
    file = StoredFile(Switch, tmp_path / "switch.json", "It is off.", has_spare=True)
    file.write(Switch(on=True))
    return file


def test_the_spare_stands_in_for_a_file_that_has_vanished_but_not_for_one_that_was_deleted(file):
    file.path.unlink()
    assert file.read().on
    file.delete()
    assert file.read() is None


@pytest.mark.parametrize("has_spare", [True, False])
def test_readers_that_find_the_damage_together_leave_it_set_aside(file, monkeypatch, has_spare):
    file.path.write_bytes(b"garbled")
    load, all_have_read, first_loads = Switch.load, threading.Barrier(4), threading.local()

    def load_in_step(path):
        try:
            return load(path)
        finally:
            if not vars(first_loads):
                first_loads.is_done = True
                all_have_read.wait(10)

    monkeypatch.setattr(Switch, "load", load_in_step)
    readers = [StoredFile(Switch, file.path, "It is off.", has_spare=has_spare) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(StoredFile.read, readers)) == [Switch(on=True) if has_spare else None] * 4
    assert file.path.with_suffix(".json.damaged").read_bytes() == b"garbled"


def test_a_write_that_fails_keeps_the_spare(file, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Switch, "save", full)
    with pytest.raises(OSError, match="No space"):
        file.write(Switch())
    file.path.write_bytes(b"")
    assert file.read().on
