import errno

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


def test_a_write_that_fails_keeps_the_spare(file, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Switch, "save", full)
    with pytest.raises(OSError, match="No space"):
        file.write(Switch())
    file.path.write_bytes(b"")
    assert file.read().on
