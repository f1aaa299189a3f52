"""Asks PulseAudio or PipeWire about its streams and speakers, through `pactl`."""

import asyncio
import contextlib
import json
import os
from collections.abc import AsyncGenerator

from pydantic import BaseModel, TypeAdapter

from nookvox.core.children import end_with_us
from nookvox.satellite.devices.sound_program import OWN_MARK, OWN_STREAM

PACTL_S = 2


class _Volume(BaseModel):
    value: int


class Stream(BaseModel):
    """What one program plays on one speaker, which the server calls a sink."""

    index: int
    sink: int
    corked: bool  # paused
    volume: dict[str, _Volume]
    properties: dict[str, str | None]

    @property
    def volumes(self) -> list[int]:
        return [channel.value for channel in self.volume.values()]

    @property
    def application(self) -> str:
        return self.properties.get("application.name") or ""

    @property
    def is_ours(self) -> bool:
        return self.properties.get(OWN_STREAM) == OWN_MARK

    @property
    def is_a_satellites(self) -> bool:
        return OWN_STREAM in self.properties


async def streams() -> list[Stream] | None:
    """None if the server does not answer."""
    listing = await _pactl("--format=json", "list", "sink-inputs")
    try:
        return TypeAdapter(list[Stream]).validate_python(json.loads(listing or "", strict=False))
    except ValueError:
        return None


async def set_volumes(stream: Stream, volumes: list[int]) -> bool:
    return await _pactl("set-sink-input-volume", str(stream.index), *map(str, volumes)) is not None


async def sink_names() -> dict[int, str]:
    rows = (line.split("\t") for line in (await _pactl("list", "short", "sinks") or "").splitlines())
    return {int(row[0]): row[1] for row in rows if len(row) > 1 and row[0].isdecimal()}


async def default_sink() -> str:
    return (await _pactl("get-default-sink") or "").strip()


async def stream_changes() -> AsyncGenerator[None, None]:
    """Yield at the start, and whenever streams may have come, gone or moved. It ends when the server does."""
    process = await _start("pactl", "subscribe")
    assert process.stdout
    try:
        yield
        while events := await process.stdout.read(65536):
            if b"sink-input" in events or b"server" in events:
                yield
    finally:
        _kill(process)


async def _pactl(*arguments: str) -> str | None:
    try:
        process = await _start("pactl", *arguments)
    except OSError:
        return None
    try:
        output, _ = await asyncio.wait_for(process.communicate(), PACTL_S)
    except TimeoutError:
        return None
    finally:
        _kill(process)
    return None if process.returncode else output.decode(errors="replace")


async def _start(*arguments: str) -> asyncio.subprocess.Process:
    process = await asyncio.create_subprocess_exec(
        *arguments,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        env=os.environ | {"LC_ALL": "C.UTF-8"},  # or it translates its events, and writes decimal commas into its JSON
    )
    end_with_us(process.pid)
    return process


def _kill(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
