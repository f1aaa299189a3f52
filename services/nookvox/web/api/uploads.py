"""Receives uploaded recordings. They are held in memory, within limits, and never written to disk."""

import asyncio
import io
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from nookvox.core import limits
from nookvox.models.training import MAX_RECORDINGS
from nookvox.web.errors import ApiError

MAX_UPLOAD_BYTES = 64 * 10**6  # 30 minutes of 16 kHz WAV
MAX_HELD_BYTES = 4 * MAX_UPLOAD_BYTES
MAX_FIELDS = 32
MAX_FIELD_BYTES = 16 * 1024
CHUNK_BYTES = 65536


class Attachment(NamedTuple):
    """One of several files of a form's field."""

    name: str
    file: io.BytesIO


@dataclass
class Upload:
    """One multipart form: the recording, and the other fields."""

    name: str = "the file"
    file: io.BytesIO = field(default_factory=io.BytesIO)
    fields: dict[str, str] = field(default_factory=dict)
    several: dict[str, list[Attachment]] = field(default_factory=dict)  # by field
    size_bytes: int = 0  # of all parts


class Uploads:
    """Reads forms, and limits the memory that all of them hold together."""

    def __init__(self) -> None:
        self._held_bytes = 0

    @asynccontextmanager
    async def receive(self, request: web.Request, several: Collection[str] = ()) -> AsyncIterator[Upload]:
        """Read the request's form. Its size counts against the limit until the block ends.

        `several` names fields that take any number of files. Without those, the form must have one as `file`.
        """
        if (request.content_length or 0) > MAX_UPLOAD_BYTES:
            raise _too_large(request.content_length)
        if request.content_type != "multipart/form-data":
            raise ApiError(400, "bad_request", "send multipart/form-data, with the recording as `file`.", "file")
        upload = Upload(several={name: [] for name in several})
        try:
            try:
                await self._read(request, upload)
            except TimeoutError:
                raise ApiError(408, "stalled", f"the upload stalled for {limits.STALL_S} s. Send it again.") from None
            # These are how aiohttp reports a malformed form.
            except (ValueError, AssertionError, RuntimeError, HttpProcessingError) as error:
                raise ApiError(400, "bad_request", f"the form is malformed: {str(error)[:200]}") from None
            if not (several or upload.file.tell()):
                raise ApiError(400, "bad_request", "file: it is missing or empty. Attach a recording.", "file")
            yield upload
        finally:
            self._held_bytes -= upload.size_bytes

    async def _read(self, request: web.Request, upload: Upload) -> None:
        form = await request.multipart()
        most_fields = MAX_FIELDS + MAX_RECORDINGS * len(upload.several)
        for _ in range(most_fields + 1):
            part = await asyncio.wait_for(form.next(), limits.STALL_S)
            if part is None:
                return
            if not isinstance(part, BodyPartReader):
                raise ValueError("it holds another form.")
            if part.name in upload.several:
                file = await self._part(part, upload, MAX_UPLOAD_BYTES)
                if part.filename:  # a browser sends an empty part if no file was chosen
                    upload.several[part.name].append(Attachment(part.filename[:100], file))
            elif part.name != "file":
                upload.fields[part.name or ""] = (await self._part(part, upload, MAX_FIELD_BYTES)).getvalue().decode()
            elif upload.file.tell():
                raise ValueError("it holds two files. Send one at a time.")
            else:
                upload.name = (part.filename or upload.name)[:100]
                upload.file = await self._part(part, upload, MAX_UPLOAD_BYTES)
        raise ValueError(f"it has over {most_fields} fields.")

    async def _part(self, part: BodyPartReader, upload: Upload, limit_bytes: int) -> io.BytesIO:
        content = io.BytesIO()
        while not part.at_eof():
            chunk = await asyncio.wait_for(part.read_chunk(CHUNK_BYTES), limits.STALL_S)
            content.write(chunk)
            upload.size_bytes += len(chunk)
            self._held_bytes += len(chunk)
            if upload.size_bytes > MAX_UPLOAD_BYTES:
                raise _too_large()
            if content.tell() > limit_bytes:
                raise ValueError(f"`{part.name}` is over {limit_bytes} bytes. Send the recording as `file`.")
            if self._held_bytes > MAX_HELD_BYTES:
                raise ApiError(429, "busy", f"{MAX_HELD_BYTES // 10**6} MB of uploads are waiting. Try again soon.")
        return content


def _too_large(size_bytes: int | None = None) -> ApiError:
    """The refusal, with the upload's size if that is known. The size is never rounded down to the limit."""
    limit_mb = MAX_UPLOAD_BYTES // 10**6
    size = f"has {max(size_bytes / 10**6, limit_mb + 0.1):.1f} MB, which " if size_bytes else ""
    message = f"the upload {size}is over the limit of {limit_mb} MB. Save it as MP3 or Ogg, or send it in parts."
    return ApiError(413, "too_large", message, "file")
