"""Refuse uploads that are too large, too slow or too many, before they are read whole."""

import asyncio

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD = 50 * 10**6
FORM_BYTES = 4096  # Room for the form's own boundaries and fields.
MAX_REQUESTS = 32
IDLE_SECONDS = 30
UPLOAD_SECONDS = 600
MIN_RATE = 5000  # Bytes a second: each byte received earns an upload more time, up to UPLOAD_SECONDS.
TOO_LARGE = f"the upload is over the limit of {MAX_UPLOAD // 10**6} MB"
HEADERS = [
    (b"content-security-policy", b"default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


def refusal(status: int, cause: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"verdict": "error", "error": cause.encode(errors="replace").decode()}, status, headers)


class Limits:
    def __init__(self, app: ASGIApp) -> None:
        self.app, self.uploads = app, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received, clock = 0, asyncio.get_running_loop().time
        start = clock()

        async def receive_within_limits() -> Message:
            nonlocal received
            stalled = clock() + IDLE_SECONDS
            deadline = start + min(IDLE_SECONDS + received / MIN_RATE, UPLOAD_SECONDS)
            try:
                async with asyncio.timeout_at(min(stalled, deadline)):
                    message = await receive()
            except TimeoutError:
                cause = "is too slow" if received and deadline < stalled else f"stalled for {IDLE_SECONDS} seconds"
                raise HTTPException(408, f"the upload {cause}", {"connection": "close"}) from None
            received += len(message.get("body", b""))
            if received > MAX_UPLOAD + FORM_BYTES:
                raise HTTPException(413, TOO_LARGE)
            return message

        async def with_headers(message: Message) -> None:
            await send({**message, "headers": [*message["headers"], *HEADERS]} if "headers" in message else message)

        if scope.get("method") != "POST":
            await self.app(scope, receive, with_headers)
        elif int(Headers(scope=scope).get("content-length", 0)) > MAX_UPLOAD + FORM_BYTES:
            await refusal(413, TOO_LARGE)(scope, receive, with_headers)
        elif self.uploads >= MAX_REQUESTS:
            await refusal(503, "the server is busy; try again shortly", {"retry-after": "1"})(
                scope, receive, with_headers
            )
        else:
            self.uploads += 1
            try:
                await self.app(scope, receive_within_limits, with_headers)
            finally:
                self.uploads -= 1
