from contextlib import closing

import pytest

from support.scripted_room import Room


@pytest.fixture
def room(tmp_path, data_dir):
    with closing(Room(tmp_path, data_dir)) as room:
        yield room
