import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from .. import __version__, pages
from ..data.photos import check_header, read_photo
from ..engine.results import photo_result
from ..engine.spotter import Spotter
from ..errors import InputError, TooLargeError
from .access import check_access
from .schema import Refusal, Result
from .uploads import MAX_BYTES, MAX_SECONDS, receive_photo

TITLE = "Let Me Read for You"
MAX_PIXELS = 125_000_000
# Photos that are arriving, waiting or being read.
MAX_QUEUE = 12
_WORKERS = 2
_STATIC = Path(__file__).parent / "static"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; style-src 'self' 'unsafe-inline'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_REFUSALS = {
    400: "A form without exactly one file.",
    401: "The token is missing or wrong.",
    408: f"The upload took over {MAX_SECONDS} seconds.",
    413: f"Over {MAX_BYTES // 10**6} MB or {MAX_PIXELS // 10**6} megapixels.",
    415: "Not a photo, or a damaged one.",
    503: f"{MAX_QUEUE} photos are waiting. Try again after `Retry-After` seconds.",
}
_FILE = {"type": "string", "format": "binary"}
_BODIES = {
    "application/octet-stream": {"schema": _FILE},
    "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILE}}},
}


def create_app(spotter: Spotter, token: str | None = None) -> FastAPI:
    """Without a ``token``, it answers only requests to loopback addresses."""
    # FastAPI's own pages of docs load their scripts from another site.
    app = FastAPI(title=TITLE, version=__version__, openapi_url=None)
    workers, queue = ThreadPoolExecutor(_WORKERS), asyncio.Semaphore(MAX_QUEUE)

    async def authorize(request: Request) -> None:
        check_access(request, token)

    guarded = APIRouter(dependencies=[Depends(authorize)])

    def read_upload(name: str, content: bytes) -> Response:
        return JSONResponse(photo_result(name, spotter(read_photo(content, MAX_PIXELS))))

    @guarded.post(
        "/read",
        response_model=Result,
        response_description="The words, as `iats read` writes them.",
        responses={code: {"model": Refusal, "description": d} for code, d in _REFUSALS.items()},
        openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
    )
    async def read(request: Request) -> Response:
        """Reads one photo, sent as the body or as a form's file. The photo is never stored."""
        if queue.locked():
            raise HTTPException(503, "The reader is busy. Try again.", {"Retry-After": "1"})
        async with queue:
            name, content = await receive_photo(request)
            try:
                await asyncio.to_thread(check_header, content, MAX_PIXELS)
                return await asyncio.wrap_future(workers.submit(read_upload, name, content))
            except InputError as error:
                status = 413 if isinstance(error, TooLargeError) else 415
                raise HTTPException(status, str(error)) from None

    @app.get("/health", response_description='`{"status": "ok"}`')
    async def health() -> dict[str, str]:
        """Answers once the model has loaded, and needs no token."""
        return {"status": "ok"}

    @guarded.get("/", include_in_schema=False)
    async def page() -> Response:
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
    async def docs() -> Response:
        return HTMLResponse(pages.render("api.html", title=f"{TITLE}: API", api=app.openapi()))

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
