"""Who may use the service."""

import ipaddress
import secrets
from contextlib import suppress

from fastapi import HTTPException, Request


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def check_access(request: Request, token: str | None) -> None:
    if token is None:
        # Another site's page can reach loopback through the user's browser, but not hide its name.
        origin = request.headers.get("origin")
        own = origin in (None, f"{request.url.scheme}://{request.url.netloc}")
        if not (own and is_loopback(request.url.hostname or "")):
            raise HTTPException(403, "Without a token, only this computer's own pages are served.")
        return
    scheme, _, offered = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        offered = request.query_params.get("token", "")
    if not secrets.compare_digest(offered.encode(), token.encode()):
        message = "The token is missing or wrong. Open the address that `iats serve` printed."
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
