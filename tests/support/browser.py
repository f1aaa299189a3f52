"""Headless Chromium, whose microphone is a recording."""

import shlex
import shutil
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect, sync_playwright

from rig.tools import require

PATIENCE_MS = 30_000
# Without these it calls its maker's servers.
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium(microphone=None, host=None):
    """`host` is one of the rig's, on which it then runs."""
    require("chromium")
    flags = [*OFFLINE, "--disable-gpu", "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    flags += ["--no-proxy-server", *[f"--use-file-for-fake-audio-capture={microphone}%noloop"] * bool(microphone)]
    program = shutil.which("chromium")
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        if host:
            (starter := Path(folder, "chromium")).write_text(
                f'#!/bin/sh\nexec {shlex.join(host.command([program]))} "$@"'
            )
            starter.chmod(0o700)
        with playwright.chromium.launch(executable_path=starter if host else program, args=flags) as browser:
            yield browser


@contextmanager
def visit(browser, url, **options):
    """A page that must log no error, and load nothing from beyond its own address. Its `errors` can be cleared."""
    with browser.new_context(**options) as context:
        page, requests = context.new_page(), []
        page.errors = []
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        yield page
        assert page.errors == []
        assert [each for each in requests if not each.startswith((url, "blob:", "data:"))] == []
