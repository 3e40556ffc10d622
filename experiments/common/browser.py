"""Chromium at a phone's size, and a plain web host on this machine."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

from playwright.sync_api import BrowserContext, Playwright

from plant_disease.errors import UserError

PHONE: dict[str, Any] = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}


@contextmanager
def hosting(folder: Path, port: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The port, and the paths asked for so far. It sets no special header, and browsers may cache nothing."""
    asked: list[str] = []

    class Handler(SimpleHTTPRequestHandler):
        def end_headers(self) -> None:
            self.send_header("cache-control", "no-store")
            super().end_headers()

        def log_request(self, *_: object) -> None:
            asked.append(self.path)

        def log_error(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), partial(Handler, directory=str(folder))) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_port, asked
        finally:
            server.shutdown()


def phone(playwright: Playwright, profile: Path, **options: Any) -> BrowserContext:
    """Opened again with the same `profile`, it is the same phone after a restart."""
    if not (chromium := shutil.which("chromium")):
        raise UserError("this needs chromium on PATH")
    return playwright.chromium.launch_persistent_context(profile, executable_path=chromium, **PHONE | options)
