"""Odd names, slow peers, and roles that go away. The other roles are stand-ins that can be slow at will."""

import asyncio
import io
import json
from contextlib import asynccontextmanager

import numpy as np
import soundfile
from aiohttp.test_utils import TestClient, TestServer
from wyoming.event import Event, async_read_event, async_write_event

from nookvox.core import limits
from nookvox.core.ipc.control_socket import satellite_folder, socket_address
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import Background
from nookvox.hosting.engines import catalogues
from nookvox.web import roles
from nookvox.web.service import _application


def silence(seconds, rate):
    file = io.BytesIO()
    soundfile.write(file, np.zeros(seconds * rate, np.int16), rate, format="FLAC")
    return file.getvalue()


class StandIn:
    """Speech to text and text to speech in one."""

    def __init__(self):
        self.requests, self.pause_s = [], 0

    async def serve(self, reader, writer):
        plan = {"model": "base-int8", "device": "cpu", "compute_type": "int8", "reason": ""}
        info = {
            "asr": [{"models": [{"name": "base-int8"}]}],
            "tts": [{"voices": [{"name": name} for name in ("usual", "nova", "voice-of-mum")]}],
            "nookvox": {"healthy": True, "detail": "", "plan": plan},
        }
        answers = {"describe": ("info", info), "audio-stop": ("transcript", {"text": "Hi"})}
        answers["synthesize"] = "audio-stop", {}
        while event := await async_read_event(reader):
            if event.type in ("transcribe", "synthesize"):
                self.requests.append(event.data)
                await asyncio.sleep(self.pause_s)
            if event.type in answers:
                await async_write_event(Event(*answers[event.type]), writer)
        writer.close()


@asynccontextmanager
async def beside_a_stand_in(folder):
    service, uri = StandIn(), f"unix://{folder}/s"
    nowhere = {"uri": f"unix://{folder}/none"}
    settings = Settings(data_dir=folder, asr={"uri": uri}, tts={"uri": uri}, wake=nowhere, satellite=nowhere)
    service.settings = settings
    app, _ = _application(settings, roles.Roles(settings, {}), catalogues(settings), None, Background())
    async with (
        await asyncio.start_unix_server(service.serve, folder / "s") as service.server,
        TestClient(TestServer(app)) as http,
    ):
        yield service, http


def upload(http, content, **fields):
    return http.post("/v1/audio/transcriptions", data={"file": io.BytesIO(content), **fields})


async def test_a_long_recording_waits_for_a_service_that_is_busy_with_its_beginning(tmp_path, monkeypatch):
    async with beside_a_stand_in(tmp_path) as (service, http):
        monkeypatch.setattr(limits, "STALL_S", 1)
        service.pause_s = 3
        assert await (await upload(http, silence(60, 16_000))).json() == {"text": "Hi"}


async def test_the_service_is_not_kept_waiting_while_a_recording_is_measured(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_AUDIO_S", 60)
    async with beside_a_stand_in(tmp_path) as (service, http):
        assert (await upload(http, silence(61, 8000))).status == 400
        assert service.requests == []


async def test_json_that_stalls_gives_up_its_connection(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "STALL_S", 0.1)
    async with beside_a_stand_in(tmp_path) as (_, http):
        for path in ("/tts", "/v1/audio/speech", "/page/satellite", "/page/turns", "/page/models"):
            reader, writer = await asyncio.open_connection(http.host, http.port)
            writer.write(f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{{".encode())
            try:
                assert b" 408 " in await asyncio.wait_for(reader.readline(), 5)
            finally:
                writer.close()


async def test_a_voice_of_ones_own_goes_before_what_openai_and_localai_mean_by_its_name(tmp_path):
    meant = {"nova": "nova", "Nova": "nova", "voice-of-mum": "voice-of-mum", "voice-of-mum.onnx": "voice-of-mum"}
    async with beside_a_stand_in(tmp_path) as (service, http):
        for name, voice in (meant | {"alloy": None, "voice-other": "other"}).items():
            assert (await http.post("/tts", json={"input": "Hi", "model": "tts-1", "voice": name})).ok
            assert service.requests[-1].get("voice", {}).get("name") == voice


async def test_a_model_that_runs_under_another_of_its_names_is_served_and_kept(tmp_path):
    (tmp_path / "models/whisper/base").mkdir(parents=True)
    async with beside_a_stand_in(tmp_path) as (_, http):
        for model, status in {"base": 200, "base-int8": 200, "whisper-base": 200, "small": 404}.items():
            assert (await upload(http, silence(1, 8000), model=model)).status == status
        answer = await http.post("/page/models", json={"action": "remove", "kind": "whisper", "name": "base"})
        assert "base is in use" in await answer.text()


async def test_a_role_that_was_running_and_has_gone_is_failing_not_absent(tmp_path, monkeypatch):
    async def satellite(reader, writer):
        await reader.readline()
        writer.write(json.dumps({"phase": "idle", "problem": None}).encode() + b"\n")
        writer.close()

    async def up():
        lines = (await (await http.get("/metrics")).text()).splitlines()
        return {line.split('"')[1]: float(line.split()[1]) for line in lines if line.startswith("nookvox_up")}

    monkeypatch.setattr(roles, "CACHE_S", 0)
    async with beside_a_stand_in(tmp_path) as (service, http):
        (folder := satellite_folder(service.settings)).mkdir(parents=True)
        with socket_address(folder) as address:
            async with await asyncio.start_unix_server(satellite, address):
                assert await up() == {"satellite": 1, "asr": 1, "tts": 1}
        service.server.close()
        for _ in range(2):
            assert await up() == {"satellite": 0, "asr": 0, "tts": 0}
        assert (await http.get("/healthz")).ok  # restarting the web role would not bring them back
