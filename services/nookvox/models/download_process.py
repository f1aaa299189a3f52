"""Runs a download in a process of its own, so that it can be cancelled at any moment, also during its conversion.

The job is a pickle on the child's input, and each line of its output is a `Message`.
"""

import asyncio
import logging
import os
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, ValidationError

from nookvox.core.children import end_with_us
from nookvox.core.errors import ModelError, NookvoxError
from nookvox.models.catalogue import Catalogue

_log = logging.getLogger("nookvox.models.download_process")  # __name__ differs in the child


class Message(BaseModel):
    """One thing that the child has to say: the download's size, a line for the log, or why it failed."""

    kind: Literal["size", "info", "warning", "error"]
    text: str = ""
    size_bytes: int | None = None


async def download(catalogue: Catalogue, name: str, on_message: Callable[[Message], None]) -> None:
    """Download a published model, or repair it. By the time that this returns or raises, the child has ended."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    end_with_us(process.pid, whole_group=True)  # the group has the converter too
    assert process.stdin and process.stdout
    try:
        process.stdin.write(pickle.dumps((type(catalogue), catalogue.settings, name)))
        async for line in process.stdout:
            with suppress(ValidationError):  # a library has printed something
                message = Message.model_validate_json(line)
                if message.kind == "error":
                    raise ModelError(message.text)
                if message.text:
                    _log.log(logging.WARNING if message.kind == "warning" else logging.INFO, "%s", message.text)
                on_message(message)
        if status := await process.wait():
            cause = "was killed, perhaps for lack of memory" if status < 0 else "failed, and the log has the cause"
            raise ModelError(f"{name}: its download {cause}. Try again.")
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.stdin.close()
        await process.wait()


class _LogForwarder(logging.Handler):
    """Sends the child's log to the parent."""

    def emit(self, record: logging.LogRecord) -> None:
        _send(Message(kind="warning" if record.levelno >= logging.WARNING else "info", text=record.getMessage()))


def _send(message: Message) -> None:
    sys.stdout.buffer.write(message.model_dump_json().encode() + b"\n")
    sys.stdout.buffer.flush()


def _main() -> None:
    new_catalogue, settings, name = pickle.load(sys.stdin.buffer)
    logging.getLogger("nookvox").setLevel(logging.INFO)
    logging.getLogger("nookvox").addHandler(_LogForwarder())
    catalogue: Catalogue = new_catalogue(settings)
    try:
        _send(Message(kind="size", size_bytes=catalogue.download_bytes(name)))
        os.nice(19)  # a service may be answering meanwhile
        catalogue.ensure(name, thorough=True)
    except (NookvoxError, OSError) as error:
        _send(Message(kind="error", text=str(error)))


if __name__ == "__main__":
    _main()
