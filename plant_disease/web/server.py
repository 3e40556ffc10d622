"""Listening, and saying where."""

import mimetypes
import socket
from contextlib import suppress

import uvicorn

from plant_disease.api import Model
from plant_disease.errors import UserError
from plant_disease.progress import log
from plant_disease.web.app import create_app

PAGE_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def own_address() -> str:
    """This machine's address on its network. Connecting a UDP socket only looks up the route; nothing is sent."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe, suppress(OSError):
        probe.connect(("192.0.2.1", 9))
        return str(probe.getsockname()[0])
    return socket.gethostname()


def run(model: Model, host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each small answer waits for a delayed ACK.
    shown = own_address() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    address = f"http://{shown}:{listener.getsockname()[1]}"
    if host in ("127.0.0.1", "localhost", "::1"):
        log.info(f"Open {address} on this computer. For a phone, start with --host 0.0.0.0.")
    else:
        log.info(f"Open {address} on a phone on the same network. Anyone on that network can use it.")
    for ending, kind in PAGE_TYPES.items():
        mimetypes.add_type(kind, ending)  # Windows' registry may say text/plain, which browsers refuse to run.
    uvicorn.Server(uvicorn.Config(create_app(model), log_level="warning", access_log=False)).run([listener])
