"""An add-on has no command line, and Home Assistant restarts under it."""

import asyncio
import itertools
import logging
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from pydantic import SecretStr

from nookvox.asr.home import grammar_cache
from nookvox.core.errors import PeerError
from nookvox.core.settings.schema import AsrSettings
from nookvox.hosting.addon_messages import AddonMessages
from nookvox.satellite.links.direct.handlers import ConversationHandler
from rig.process import Process

FILE = "in /share/nookvox/nookvox.toml"


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("refused. Add it to --allow-from.", f"refused. Add it to allow_from ({FILE})."),
        ("no. Start with --no-word-check.", f"no. Start with word_check = false (under [asr] {FILE})."),
        ("no. Change --model.", "no. Change model (on the add-on's Configuration tab)."),
        ("it is full. Make room, or use another --data-dir.", "it is full. Make room."),
        ("refused. Check --hass-api, and that it is running. Going on.", "refused. Going on."),
        ("unknown. `nookvox models list --all` shows them.", "unknown. The web UI shows them."),
        ("Still muted. Unmute it there, or with `nookvox ctl unmute`.", "Still muted. Unmute it there."),
        ("it is too small. To use it anyway, pass `--device rocm:0`.", "it is too small."),
        ("The hook `led --debug --red` exited with status 1.", None),
        ("asr: heard 'x --model', and \"y --model\"", None),
    ],
)
def test_a_flag_becomes_its_option_or_setting_or_is_left_out(message, reworded):
    reword = AddonMessages("services", ("hass_api",)).reword
    assert reword(message) == reword(reword(message)) == (reworded or message)


def test_the_addon_itself_rewords(tmp_path):
    (tmp_path / "options.json").write_text("{}")
    (tmp_path / "nookvox/nookvox.toml").mkdir(parents=True)
    argv = [sys.executable, "-m", "nookvox.hosting.addon", "services", "--data", tmp_path, "--share", tmp_path]
    with Process(argv, env={"SUPERVISOR_URL": "http://127.0.0.1:1", "SUPERVISOR_TOKEN": "unused"}) as addon:
        assert addon.wait() == 1
        assert addon.log == f"error: {tmp_path}/nookvox/nookvox.toml: Is a directory.\n"


async def test_a_restart_behind_the_supervisor_is_no_warning_until_it_has_lasted(tmp_path, monkeypatch, caplog):
    asked, numbers = asyncio.Queue(), itertools.count()

    async def restarting(request):
        asked.put_nowait(None)
        if next(numbers) == 0:  # cut off, as when Home Assistant stops
            socket = web.WebSocketResponse()
            await socket.prepare(request)
            await socket.close()
            return socket
        raise web.HTTPBadGateway

    async def after_tries(count):
        async with asyncio.timeout(20):
            for _ in range(asked.qsize() + count):
                await asked.get()
        return [(each.levelname, each.message) for each in caplog.records if "Home Assistant" in each.message]

    application = web.Application()
    application.router.add_get("/core/api/websocket", restarting)
    for name in ("FIRST_RETRY_S", "LONGEST_RETRY_S"):
        monkeypatch.setattr(grammar_cache, name, 0.01)
    caplog.set_level(logging.INFO, "nookvox")
    async with TestServer(application) as supervisor:
        cache = grammar_cache.GrammarCache(
            AsrSettings(hass_api=str(supervisor.make_url("/core")), hass_token="t"), tmp_path
        )
        await cache.start()
        try:
            ((level, message),) = await after_tries(5)
            assert (level, "waiting for Home Assistant" in message) == ("INFO", True)
            monkeypatch.setattr(grammar_cache, "RESTART_S", 0)
            _, (level, message) = await after_tries(5)
            assert (level, "not running (HTTP 502)" in message, "--" in message) == ("WARNING", True, False)
        finally:
            await cache.stop()


async def test_a_command_during_a_restart_behind_a_proxy_does_not_blame_the_address():
    async def restarting(_):
        raise web.HTTPBadGateway

    application = web.Application()
    application.router.add_post("/core/api/conversation/process", restarting)
    async with TestServer(application) as proxy:
        with pytest.raises(PeerError, match=r"HTTP 502\. It may be restarting; see its own log\.$"):
            await ConversationHandler(str(proxy.make_url("/core")), SecretStr("t")).answer("turn on the lamp", "en")
