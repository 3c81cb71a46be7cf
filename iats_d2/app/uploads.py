"""Takes a photo from a request, in memory and within limits."""

import asyncio
from collections.abc import AsyncGenerator

from fastapi import HTTPException, Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

MAX_BYTES = 64_000_000
# A slower sender would hold a place in the queue for others.
MAX_SECONDS = 120


class _InMemoryParser(MultiPartParser):
    spool_max_size = MAX_BYTES  # Larger files would go to disk.


async def receive_photo(request: Request) -> tuple[str, bytes]:
    """The name and the bytes of a form's one file, or else the whole body."""
    _limit(int(request.headers.get("content-length", 0)))
    try:
        return await asyncio.wait_for(_receive(request), MAX_SECONDS)
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, "The upload did not arrive in time.") from error
    except (MultiPartException, ValueError) as error:
        raise HTTPException(400, f"The form cannot be read: {error}") from error


async def _receive(request: Request) -> tuple[str, bytes]:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return "", b"".join([chunk async for chunk in _limited_body(request)])
    form = await _InMemoryParser(request.headers, _limited_body(request), max_files=1).parse()
    for field in form.values():
        if isinstance(field, UploadFile):
            return field.filename or "", await field.read()
    raise HTTPException(400, "The form holds no file.")


async def _limited_body(request: Request) -> AsyncGenerator[bytes, None]:
    size = 0
    async for chunk in request.stream():
        _limit(size := size + len(chunk))
        yield chunk


def _limit(size: int) -> None:
    if size > MAX_BYTES:
        raise HTTPException(413, f"The file is larger than {MAX_BYTES // 10**6} MB.")
