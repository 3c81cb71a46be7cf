import secrets
import socket
from typing import Annotated
from urllib.parse import urlencode

from typer import Option

from ..errors import InputError
from .options import Device, Threads, Weights

_MIN_TOKEN_LENGTH = 16
# Reserved for documentation, so it names no real computer.
_SOMEWHERE_ELSE = ("192.0.2.1", 9)


def serve(
    host: Annotated[
        str, Option(help="0.0.0.0 opens it to your network, for a phone, behind a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    token: Annotated[
        str | None,
        Option(envvar="IATS_TOKEN", help="Keeps the address the same. A random one by default."),
    ] = None,
    weights: Weights = None,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Start Let Me Read for You: a page that reads photos aloud, and POST /read."""
    import segno
    import uvicorn

    from ..app import create_app
    from ..app.access import is_loopback
    from ..pipeline.ocr import OCR

    if token is not None and len(token) < _MIN_TOKEN_LENGTH:
        raise InputError(f"the token needs at least {_MIN_TOKEN_LENGTH} characters")
    if token is None and not is_loopback(host):
        token = secrets.token_urlsafe(_MIN_TOKEN_LENGTH)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as listener:
        ocr = OCR(weights, threads, device=device)
        if not (ocr.settings.detects and ocr.settings.reads):
            raise InputError(f"{weights}: the app needs a model that both detects and reads")
        name = _own_address() if host in ("", "0.0.0.0") else f"[{host}]" if ":" in host else host
        url = f"http://{name}:{listener.getsockname()[1]}/"
        url += f"?{urlencode({'token': token})}" if token else ""
        if not is_loopback(host):
            segno.make(url).terminal(compact=True)
        print(f"Open {url}", flush=True)
        # An access log would hold the token.
        config = uvicorn.Config(create_app(ocr, token), access_log=False, log_level="warning")
        uvicorn.Server(config).run([listener])


def _own_address() -> str:
    """This computer's address on its network. Connecting a UDP socket sends nothing."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        failed = probe.connect_ex(_SOMEWHERE_ELSE)
        return socket.gethostname() if failed else probe.getsockname()[0]
