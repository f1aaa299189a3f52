import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # after each product of arrays, its other threads spin for a while

import pytest
from hypothesis import settings

from rig.tools import MODELS, Unavailable
from support.command import STEADY_VOICE, VOICE, Service, data_dir_with_models, nookvox
from support.speech import piper

pytest_plugins = ["rig.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def away_from_the_users_own_settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        patch.delenv("OPENBLAS_NUM_THREADS")  # numpy has read it by now, and the product must set its own
        for name in [name for name in os.environ if name.startswith("NOOKVOX_")]:
            patch.delenv(name)
        patch.setenv("NOOKVOX_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def models():
    """The shared data folder, with Whisper tiny and base and the default voice in it."""
    result = nookvox("models", "pull", "tiny", "base", VOICE, "--data-dir", MODELS, timeout=280)
    if result.returncode:
        raise Unavailable(f"the models cannot be downloaded: {result.stderr.splitlines()[-1]}")
    # On a busy host, loading the tests' own voice takes seconds. Loaded at its first word, it would answer too late.
    piper()
    return MODELS


@pytest.fixture
def data_dir(models, tmp_path):
    return data_dir_with_models(tmp_path / "data")


@pytest.fixture(scope="session")
def asr(models):
    """Shared between tests, like the next two. Start your own to change its settings or to break it."""
    with Service("asr", "--model", "base", "--device", "cpu") as service:
        yield service


@pytest.fixture(scope="session")
def tts(models):
    with Service("tts", *STEADY_VOICE, "--device", "cpu") as service:
        yield service


@pytest.fixture(scope="session")
def wake(models):
    with Service("wake") as service:
        yield service
