import asyncio
import json
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.security import APIKeyQuery, HTTPBearer
from fastapi.staticfiles import StaticFiles

from .. import __version__, pages
from ..errors import InputError, TooLargeError
from ..pipeline.ocr import OCR
from ..pipeline.photos import check_header, read_photo, resize
from .access import check_access
from .flaws import find_flaws
from .schema import EXAMPLE, Refusal, Result
from .uploads import MAX_BYTES, MAX_SECONDS, receive_photo

TITLE = "Let Me Read for You"
MAX_PIXELS = 125_000_000
# Photos that are arriving, waiting or being read.
MAX_QUEUE = 12
_WORKERS = 2
# The longer side of the picture that the page shows.
_PICTURE_SIDE = 1600
_STATIC = Path(__file__).parent / "static"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_REFUSALS = {
    400: "A form without exactly one file.",
    401: "The token is missing or wrong.",
    403: "The service has no token, and the request names another host or comes from another site.",
    408: f"The upload took over {MAX_SECONDS} seconds.",
    413: f"Over {MAX_BYTES // 10**6} MB or {MAX_PIXELS // 10**6} megapixels.",
    415: "Not a photo, or a damaged one.",
    503: f"{MAX_QUEUE} photos are waiting. Try again after `Retry-After` seconds.",
}
# These only describe the token in OpenAPI. `check_access` checks it.
_TOKEN_SCHEMES: list[Callable[..., Any]] = [
    HTTPBearer(description="As the header `Authorization: Bearer TOKEN`.", auto_error=False),
    APIKeyQuery(name="token", description="In the address, as `?token=TOKEN`.", auto_error=False),
]
_FILE = {"type": "string", "format": "binary"}
_BODIES = {
    "application/octet-stream": {"schema": _FILE},
    "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILE}}},
}

# Makes a response's JSON from a photo and its result.
_Presenter = Callable[[np.ndarray, dict[str, Any]], dict[str, Any]]


def read_words(ocr: OCR, name: str, photo: np.ndarray) -> dict[str, Any]:
    return ocr(photo).to_dict() | {"file_name": name}


def _for_the_page(photo: np.ndarray, result: dict[str, Any]) -> dict[str, Any]:
    """Browsers differ in what they decode and how they turn it, so they get what was read."""
    picture = resize(photo, min(_PICTURE_SIDE / max(photo.shape[:2]), 1))
    flaws = find_flaws(photo, result["instances"])
    return result | {"picture": pages.data_url(picture), "flaws": flaws}


def create_app(ocr: OCR, token: str | None = None) -> FastAPI:
    """Without a ``token``, it answers only requests to loopback addresses."""
    # FastAPI's own pages of docs load their scripts from another site.
    app = FastAPI(title=TITLE, version=__version__, openapi_url=None)
    workers, queue = ThreadPoolExecutor(_WORKERS), asyncio.Semaphore(MAX_QUEUE)

    async def authorize(request: Request) -> None:
        check_access(request, token)

    guarded = APIRouter(dependencies=[Depends(each) for each in (*_TOKEN_SCHEMES, authorize)])

    async def answer(request: Request, present: _Presenter) -> Response:
        def work(name: str, content: bytes) -> Response:
            if not disconnect.done():
                photo = read_photo(content, MAX_PIXELS)
                if not disconnect.done():
                    return JSONResponse(present(photo, read_words(ocr, name, photo)))
            raise HTTPException(408, "The sender has left.")

        if queue.locked():
            raise HTTPException(503, "The reader is busy. Try again.", {"Retry-After": "1"})
        async with queue:
            name, content = await receive_photo(request)
            # After the body, the only message left is that the sender has gone.
            disconnect = asyncio.ensure_future(request.receive())
            try:
                await asyncio.to_thread(check_header, content, MAX_PIXELS)
                return await asyncio.wrap_future(workers.submit(work, name, content))
            except InputError as error:
                status = 413 if isinstance(error, TooLargeError) else 415
                raise HTTPException(status, str(error)) from None
            finally:
                disconnect.cancel()

    @guarded.post(
        "/read",
        response_model=Result,
        response_description="The words, as `iats read` writes them.",
        responses={code: {"model": Refusal, "description": d} for code, d in _REFUSALS.items()},
        openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
    )
    async def read(request: Request) -> Response:
        """Reads one photo, sent as the body or as a form's file. The photo is never stored."""
        return await answer(request, lambda _, result: result)

    @guarded.post("/view", include_in_schema=False)
    async def view(request: Request) -> Response:
        return await answer(request, _for_the_page)

    @app.get("/health", response_description='`{"status": "ok"}`')
    async def health() -> dict[str, str]:
        """Answers once the model has loaded, and needs no token."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def page(request: Request) -> Response:
        try:
            check_access(request, token)
        except HTTPException as refusal:
            return FileResponse(_STATIC / "refused.html", refusal.status_code, refusal.headers)
        return FileResponse(_STATIC / "index.html")

    @guarded.get("/manifest.webmanifest", include_in_schema=False)
    async def manifest() -> dict[str, Any]:
        return {
            "name": TITLE,
            "short_name": "Read for Me",
            "start_url": f"./?{urlencode({'token': token})}" if token else "./",
            "display": "standalone",
            "icons": [{"src": "static/icon.png", "sizes": "512x512", "type": "image/png"}],
        }

    @guarded.get("/openapi.json", include_in_schema=False)
    async def openapi() -> dict[str, Any]:
        return app.openapi()

    @guarded.get("/docs", include_in_schema=False)
    async def docs(request: Request) -> Response:
        page = pages.render(
            "api.html",
            title=f"{TITLE}: API",
            api=app.openapi(),
            address=request.url_for("read"),
            needs_token=token is not None,
            example=json.dumps(EXAMPLE),
        )
        return HTMLResponse(page)

    @app.middleware("http")
    async def add_headers(
        request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    app.include_router(guarded)
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app
