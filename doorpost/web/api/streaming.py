"""An answer that is sent while it is being made."""

import time
from collections.abc import Callable, Mapping
from io import BytesIO
from tempfile import TemporaryFile
from typing import IO

import anyio
from anyio import CapacityLimiter, from_thread, to_thread
from fastapi import Response
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from records.reports.workbooks import Write

CHUNK_BYTES = 1 << 18
HOLD_S = 1
STALLED_S = 60
"""A client that takes nothing for this long has to make way for others."""


class WrittenResponse(Response):
    """Runs `make` on a thread of the lane, and sends what it writes.

    The first bytes are held back for a moment, so a short answer has a length, and an early error
    its own status. A later error cuts the connection before the last chunk, which clients report.
    Once the client has left, the next write ends `make`.
    """

    def __init__(
        self,
        make: Callable[[Write], None],
        lane: CapacityLimiter,
        media_type: str,
        headers: Mapping[str, str],
    ) -> None:
        super().__init__(media_type=media_type, headers=headers)
        del self.headers["content-length"]
        self._make, self._lane = make, lane

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        failure = None
        # HTTP/1.0 has no chunks, so only a length tells a whole answer from a part.
        has_chunks = scope.get("http_version") != "1.0"
        with BytesIO() if has_chunks else TemporaryFile() as held:
            sender = _Sender(self, send, held, has_chunks=has_chunks)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(sender.listen, receive)
                try:
                    await to_thread.run_sync(sender.run, self._make, limiter=self._lane)
                except Exception as error:  # noqa: BLE001 - the group would wrap it
                    failure = error
                tasks.cancel_scope.cancel()
        if failure and not isinstance(failure, ClientDisconnect):
            raise failure


class _Sender:
    def __init__(
        self, response: Response, send: Send, held: IO[bytes], *, has_chunks: bool
    ) -> None:
        self._response, self._send, self._held = response, send, held
        self._has_chunks, self._has_begun, self._has_left = has_chunks, False, False
        self._begin_s = 0.0

    async def listen(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self._has_left = True

    def run(self, make: Callable[[Write], None]) -> None:
        self._begin_s = time.monotonic() + HOLD_S
        self._write(b"")  # the client may have left while it waited for the lane
        make(self._write)
        if not self._has_begun:
            self._response.headers["content-length"] = str(self._held.tell())
        self._flush()
        from_thread.run(self._sent, {"type": "http.response.body"})

    def _write(self, chunk: bytes) -> None:
        if self._has_left:
            raise ClientDisconnect
        self._held.write(chunk)
        size = self._held.tell()
        if self._has_chunks and size and (size > CHUNK_BYTES or time.monotonic() > self._begin_s):
            self._flush()

    def _flush(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            start = {"status": self._response.status_code, "headers": self._response.raw_headers}
            from_thread.run(self._sent, {"type": "http.response.start", **start})
        self._held.seek(0)
        while chunk := self._held.read(CHUNK_BYTES):
            body = {"type": "http.response.body", "body": chunk, "more_body": True}
            from_thread.run(self._sent, body)
        self._held.seek(0)
        self._held.truncate()

    async def _sent(self, message: Message) -> None:
        with anyio.move_on_after(STALLED_S) as waiting:
            await self._send(message)
        if waiting.cancelled_caught:
            raise ClientDisconnect
