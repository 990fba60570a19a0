"""What the routes share."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress
from typing import Annotated, Any

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from redis import RedisError
from sqlalchemy.exc import OperationalError

from doorpost.web.access import Caller

UPLOAD_S = 120
POLL_S = 0.1
RECHECK_S = 5
MAX_STREAMS = 100

Text = Annotated[str, Field(max_length=500, pattern=r"^[^\x00]*$")]
Word = Annotated[str, Field(min_length=1, max_length=128, pattern=r"^[^\x00]+$")]


class Problem(BaseModel):
    detail: str


class Body(BaseModel, extra="forbid"):
    pass


MEANINGS = {
    400: "The body cannot be read",
    401: "No valid key or session",
    403: "The role is too low, or the CSRF token is missing",
    404: "There is no such thing",
    408: "The upload took too long",
    409: "It cannot be done; `detail` gives the cause and the cure",
    413: "The request is too large",
    422: "A parameter is not valid",
    429: "Too many attempts, or too many streams",
    503: "Redis or the database is away",
}
ERRORS: dict[int | str, Any] = {
    status: {"model": Problem, "description": meaning} for status, meaning in MEANINGS.items()
}
FILE = {"schema": {"type": "string", "format": "binary"}}
UPLOAD = {"requestBody": {"required": True, "content": {"application/octet-stream": FILE}}}


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


async def uploaded(request: Request) -> bytes:
    """A slow one waits here, and holds no thread."""
    try:
        async with asyncio.timeout(UPLOAD_S):
            content = await request.body()
    except TimeoutError:
        raise HTTPException(408, f"The upload took over {UPLOAD_S} s.") from None
    if not content:
        raise HTTPException(422, "Send the file as the request's body.")
    return content


def streamed(
    request: Request,
    caller: Caller,
    poll: Callable[[], Iterable[str]],
    close: Callable[[], None] = lambda: None,
) -> EventStream:
    """Server-sent events from `poll`, for as long as the caller's key or session holds."""
    streams: set[object] = vars(request.app.state).setdefault("streams", set())
    if len(streams) >= MAX_STREAMS:
        close()
        raise HTTPException(429, f"{MAX_STREAMS} streams are open already.")

    async def messages() -> AsyncIterator[str]:
        streams.add(poll)
        try:
            with suppress(RedisError, OperationalError):  # the client comes back, and resumes
                while await run_in_threadpool(caller.is_still_valid):
                    yield "retry: 1000\n\n"
                    until_s = time.monotonic() + RECHECK_S
                    while time.monotonic() < until_s:
                        if news := "".join(await run_in_threadpool(poll)):
                            yield news
                        await asyncio.sleep(POLL_S)
        finally:
            streams.discard(poll)
            close()

    return EventStream(messages(), headers={"X-Accel-Buffering": "no"})
