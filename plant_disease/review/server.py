"""The review's routes. They answer this machine's browser alone, and need no extra to be installed."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any

from plant_disease.errors import UserError
from plant_disease.imaging.decode import open_image
from plant_disease.review.desk import Desk

STATIC = Path(__file__).with_name("static")
PAGE = {
    "/": ("index.html", "text/html; charset=utf-8"),
    "/review.css": ("review.css", "text/css"),
    "/review.js": ("review.js", "text/javascript"),
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",  # No other site's page may show a photo.
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
LOCAL = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
MOST_BYTES = 4096

Answer = tuple[int, str, bytes]


def as_json(value: object, status: int = 200) -> Answer:
    return status, "application/json", json.dumps(value).encode()


class Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        self.answer(self.get)

    def do_POST(self) -> None:
        self.answer(self.post)

    def answer(self, route: Callable[[Desk], Answer]) -> None:
        """Another site's page shows itself by its Origin, or by the Host if it has pointed its own name here."""
        host = self.headers.get("Host", "")
        own = LOCAL.fullmatch(host) and self.headers.get("Origin", f"http://{host}") == f"http://{host}"
        try:
            status, kind, body = (
                route(self.server.desk) if own else as_json({"error": "only its own page may ask"}, 403)
            )
        except (UserError, OSError) as error:
            status, kind, body = as_json({"error": str(error)}, 400 if isinstance(error, UserError) else 500)
        with suppress(ConnectionError):  # The page has moved on.
            self.send_response(status)
            for name, value in (HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def get(self, desk: Desk) -> Answer:
        if page := PAGE.get(self.path.partition("?")[0]):
            return 200, page[1], (STATIC / page[0]).read_bytes()
        if self.path == "/overview":
            return as_json(desk.overview())
        if not (asked := re.fullmatch(r"/(photo|original)/([0-9]{1,9})", self.path)):
            return as_json({"error": "there is no such page"}, 404)
        if asked[1] == "photo":
            return as_json(desk.photo(int(asked[2])))
        path = Path(desk.paths(int(asked[2]))[0])
        with path.open("rb") as file:
            kind = str(open_image(file, path.name).format).lower().replace("mpo", "jpeg")  # Or it is no photo.
        return 200, f"image/{kind}", path.read_bytes()

    def post(self, desk: Desk) -> Answer:
        if self.path != "/decide":
            return as_json({"error": "there is no such page"}, 404)
        if self.headers.get_content_type() != "application/json":  # No other site's form can send this.
            return as_json({"error": "a decision is sent as application/json"}, 415)
        sent: Any = None
        with suppress(ValueError, RecursionError):
            if 0 < (length := int(self.headers.get("Content-Length", 0))) <= MOST_BYTES:
                sent = json.loads(self.rfile.read(length).decode())
        match sent:
            case {"run": run} if run != desk.run:
                raise UserError("Nothing was saved, as the review has been started again. Reload this page.")
            case {"photo": int(number), "label": str() | None as label}:
                return as_json(desk.decide(number, label, sent.get("skip") is True))
        raise UserError(f"a decision is a JSON object with photo and label, of at most {MOST_BYTES} bytes")

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not news."""


class Server(ThreadingTCPServer):
    """Not an HTTPServer, which looks up the machine's name: that can take long without a network."""

    daemon_threads = allow_reuse_address = True

    def __init__(self, desk: Desk, port: int) -> None:
        self.desk = desk
        try:
            super().__init__(("127.0.0.1", port), Handler)
        except OSError as error:
            raise UserError(f"cannot listen on port {port}: {error.strerror}") from error

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}"
