from contextlib import ExitStack
from functools import cache

import pytest

from support.in_process import InProcess


@pytest.fixture(scope="session")
def inside(models):
    """The service of a role in this process, started on first use."""
    with ExitStack() as stack:
        settings = {"asr": {"model": "tiny"}, "tts": {"noise_scale": 0, "noise_w_scale": 0}}
        yield cache(lambda role: stack.enter_context(InProcess(role, **settings)))
