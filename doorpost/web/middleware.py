"""What every request passes through: a limit on its size, and headers that restrain the browser."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from engine.photos import reading
from records.roster import spreadsheets

MAX_JSON_BYTES = 64_000
MAX_UPLOAD_BYTES = {"photos": reading.MAX_BYTES, "roster": spreadsheets.MAX_BYTES}
"""The limits of the upload routes, by the last part of their path."""

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class LimitsAndHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # An upload's route checks who is calling before it reads a byte.
        uploads = MAX_UPLOAD_BYTES if scope["method"] == "POST" else {}
        limit, received = uploads.get(scope["path"].rpartition("/")[2], MAX_JSON_BYTES), 0
        too_large = f"The request is larger than {limit / 1e6:g} MB."

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit:
                raise HTTPException(413, too_large)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if int(Headers(scope=scope).get("content-length", 0)) > limit:
            await JSONResponse({"detail": too_large}, 413)(scope, receive, with_headers)
        else:
            await self._app(scope, counted, with_headers)
