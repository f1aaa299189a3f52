"""Who may use the page and the API."""

import gzip
import http.client
import re
import socket
import stat
from contextlib import ExitStack, suppress

import pytest

from nookvox.core.errors import SettingsError
from nookvox.core.settings.schema import Settings
from nookvox.web.access import INGRESS_ADDRESS, AccessControl
from nookvox.web.api.uploads import MAX_UPLOAD_BYTES
from nookvox.web.listener import MAX_CONNECTIONS
from rig.tools import ROOT
from rig.waiting import wait_until
from support.command import NOOKVOX, nookvox
from support.web import Web, fetch, nowhere

TOKEN = "correct-horse-battery"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
READS = ("/v1/models", "/v1/models/tts-1", "/metrics", "/page/live", "/page/models")
ACTIONS = ("/v1/audio/speech", "/v1/audio/transcriptions", "/tts")
ACTIONS += tuple(f"/page/{name}" for name in ("satellite", "turns", "transcribe", "models", "network"))
EVERY_ROUTE = [*((path, None) for path in READS), *((path, {"on": False}) for path in ACTIONS)]
FORM = "multipart/form-data; boundary=x"


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("local")
    with Web(data_dir) as web:
        web.data_dir = data_dir
        yield web
        assert "Traceback" not in web.log


def test_by_default_it_listens_on_loopback_alone_and_needs_no_token(network, tmp_path):
    host = network.add_host("server")
    host.start([NOOKVOX, "web", "--data-dir", tmp_path]).wait_for_log("web: ready on http://127.0.0.1:10800")
    assert host.call(fetch, ("127.0.0.1", 10800), "/v1/models").status == 200
    assert not host.is_listening(10800)


def test_any_other_address_is_refused_at_the_start_without_a_token(network, tmp_path):
    argv = [NOOKVOX, "web", "--uri", "tcp://0.0.0.0:10800", "--data-dir", tmp_path]
    result = network.add_host("server").run(argv, check=False)
    assert result.returncode == 1
    assert "needs a token" in result.stderr
    assert "NOOKVOX_WEB__TOKEN" in result.stderr


def test_a_short_token_is_refused_and_not_shown(tmp_path):
    result = nookvox("web", "--uri", "127.0.0.1:0", env=nowhere(tmp_path) | {"NOOKVOX_WEB__TOKEN": "hunter2"})
    assert result.returncode == 1
    assert "8 or more" in result.stderr
    assert "hunter2" not in result.stderr


def test_no_token_that_the_docs_show_is_accepted(tmp_path):
    pages = [
        ROOT / "README.md",
        ROOT / "config/nookvox.toml",
        *ROOT.glob("docs/**/*.md"),
        *ROOT.glob("addon/*/DOCS.md"),
    ]
    shown = {token for page in pages for token in re.findall(r'(?m)^#?token = "(.+?)"', page.read_text())}
    assert shown
    released = ["the output of: openssl rand -hex 16", "your token, or anything if none is set"]
    for token in (*shown, *released, "$(openssl rand -hex 16)"):
        with pytest.raises(SettingsError, match="is an example"):
            AccessControl(Settings(web={"token": token}))
    result = nookvox("web", "--uri", "127.0.0.1:0", "--token", released[0], env=nowhere(tmp_path))
    assert (result.returncode, "openssl rand -hex 16" in result.stderr) == (1, True)


def test_on_the_network_it_takes_the_token_or_the_ingress_and_heeds_allow_from(network, tmp_path):
    server, visitor, stranger = map(network.add_host, ("server", "visitor", "stranger"))
    server.run(["ip", "address", "add", INGRESS_ADDRESS, "dev", "lo"])
    flags = ["--data-dir", tmp_path, "--no-zeroconf", "--allow-from", f"{visitor.address},{INGRESS_ADDRESS}"]
    token = {"NOOKVOX_WEB__TOKEN": TOKEN + "\n"}
    plain = server.start([NOOKVOX, "web", "--uri", "0.0.0.0:1", *flags], env=token)
    add_on = server.start([NOOKVOX, "web", "--uri", "0.0.0.0:2", "--ingress", *flags])
    for process in (plain, add_on):
        process.wait_for_log("web: ready on")
    with_token, with_ingress = (server.address, 1), (server.address, 2)

    for path, body in EVERY_ROUTE:
        assert visitor.call(fetch, with_token, path, body).error == (401, "invalid_api_key"), path
        assert visitor.call(fetch, with_ingress, path, body).error == (401, "invalid_api_key"), path
    for wrong in (f"Bearer {TOKEN}x", "Bearer ", f"Basic {TOKEN}", "Bearer é"):
        assert visitor.call(fetch, with_token, "/metrics", headers={"Authorization": wrong}).status == 401
    assert visitor.call(fetch, with_token, f"/metrics?token={TOKEN}").status == 401
    assert server.call(fetch, ("127.0.0.1", 1), "/metrics").status == 401
    assert visitor.call(fetch, with_token, "/metrics", headers=BEARER).status == 200
    assert visitor.call(fetch, with_token, "/healthz").json == {"healthy": True, "roles": {}, "failing": []}
    assert visitor.call(fetch, with_token, "/page/hello").json == {"admitted": False}
    assert stranger.call(fetch, with_token, "/metrics", headers=BEARER).error == (403, "forbidden_address")

    proxied = {"X-Ingress-Path": "/api/hassio_ingress/x", "X-Forwarded-Host": "home.test:8123"}
    proxied |= {"X-Forwarded-For": INGRESS_ADDRESS, "Origin": "http://home.test:8123"}

    def through_ingress(address, **headers):
        return server.call(fetch, address, "/page/turns", {"on": True}, proxied | headers, source=INGRESS_ADDRESS)

    assert through_ingress(with_ingress).status == 200
    assert through_ingress(with_ingress, Origin="http://other.test").error == (403, "cross_site")
    assert through_ingress(with_token).status == 401
    assert visitor.call(fetch, with_ingress, "/metrics", headers=proxied).status == 401
    assert TOKEN not in plain.log


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "https://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_another_site_can_neither_read_nor_act(local, headers):
    for path, body in EVERY_ROUTE:
        answer = local.fetch(path, body, headers)
        assert answer.error == (403, "cross_site"), path
        assert "Access-Control-Allow-Origin" not in answer.headers
    assert not (local.data_dir / "web.json").exists()
    assert local.fetch("/", headers=headers).status == 200  # a link to the page still works


def test_a_name_that_was_pointed_at_loopback_gets_nothing_and_nor_does_a_proxy(local):
    port = local.web_port
    for name in (f"other.test:{port}", f"localhost.other.test:{port}", "127.0.0.1.other.test"):
        for path in ("/", "/healthz", "/metrics"):
            assert local.fetch(path, headers={"Host": name}).error == (403, "forbidden_host")
    assert local.fetch("/metrics", headers={"X-Forwarded-For": "192.168.1.9"}).error == (403, "forbidden_host")
    for name in (f"localhost:{port}", f"[::1]:{port}", "[::1]", "LOCALHOST"):
        assert local.fetch("/metrics", headers={"Host": name, "Origin": f"http://{name}"}).status == 200


@pytest.mark.parametrize(("size_bytes", "shown"), [(MAX_UPLOAD_BYTES + 1, "64.1"), (64_200_250, "64.2")])
def test_an_upload_past_the_limit_is_refused_before_it_is_sent(local, size_bytes, shown):
    with local.connect() as connection:
        head = f"POST /v1/audio/transcriptions HTTP/1.1\r\nHost: localhost\r\nContent-Type: {FORM}\r\n"
        connection.sendall(f"{head}Content-Length: {size_bytes}\r\n\r\n".encode())
        with http.client.HTTPResponse(connection) as answer:
            answer.begin()
            assert answer.status == 413
            assert f"has {shown} MB, which is over the limit of 64 MB" in answer.read().decode()


def test_an_upload_of_no_stated_length_is_stopped_at_the_limit_and_its_memory_is_given_back(local):
    def endless():
        yield b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n'
        yield from [bytes(10**6)] * (MAX_UPLOAD_BYTES // 10**6 + 1)

    for _ in range(5):
        answer = local.fetch("/v1/audio/transcriptions", endless(), {"Content-Type": FORM})
        assert answer.error == (413, "too_large")
        assert "64 MB" in answer.json["error"]["message"]


def test_other_bodies_have_limits_too(local):
    text = b'{"input": "' + b"a" * 300_000 + b'"}'
    assert local.fetch("/tts", text).error == (413, "too_large")
    assert local.fetch("/tts", gzip.compress(text), {"Content-Encoding": "gzip"}).error == (400, "bad_request")


@pytest.mark.parametrize(
    "body",
    [b"", b"--x", b"--x--\r\n", b"--x\r\nno header\r\n\r\n", b"--x\r\n\r\ncut off", b"--x\r\n\r\n\xff\r\n--x--\r\n"],
)
def test_a_malformed_form_is_a_clear_error(local, body):
    assert local.fetch("/v1/audio/transcriptions", body, {"Content-Type": FORM}).error == (400, "bad_request")


def test_what_is_not_http_is_turned_away_quietly(local):
    with local.connect() as connection:
        connection.sendall(b'{"type": "describe"}\n\r\n')
        assert b" 400 " in connection.recv(100)
    assert "Traceback" not in local.log


def test_names_from_a_client_never_become_paths_or_repositories(local):
    (local.data_dir / "models/whisper").mkdir(parents=True)
    for action in ("download", "remove"):
        for name in ("..", "../..", "/tmp", "someone/model", ""):
            wish = {"action": action, "kind": "whisper", "name": name}
            assert local.fetch("/page/models", wish).error == (400, "bad_request")
    assert local.fetch("/static/../service.py").status == 404


def test_only_this_account_can_receive_reports(local):
    assert stat.S_IMODE((local.data_dir / "web").stat().st_mode) == 0o700


def test_idle_connections_cannot_use_up_the_files_of_the_roles_beside_it(local):
    with ExitStack() as idle:
        for _ in range(MAX_CONNECTIONS):
            connection = idle.enter_context(local.connect())
            connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
            connection.recv(1)
        with local.connect() as one_more:
            assert b" 503 " in one_more.recv(100)

    def is_served():
        with suppress(OSError):
            return local.fetch("/healthz").status == 200

    wait_until(is_served, "a free place")


def test_the_number_of_open_pages_is_limited_and_a_closed_one_frees_its_place(local):
    def open_page():
        page = local.connect()
        page.sendall(b"GET /page/live HTTP/1.1\r\nHost: localhost\r\n\r\n")
        return page, int(page.recv(12, socket.MSG_WAITALL)[-3:])

    pages = [open_page() for _ in range(17)]
    assert [status for _, status in pages] == [200] * 16 + [429]
    for page, _ in pages:
        page.close()
    wait_until(lambda: open_page()[1] == 200, "a free place")
