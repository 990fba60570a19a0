"""Server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress

from fastapi import HTTPException
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from doorpost.actions.alarms import STORE_ERRORS
from doorpost.web.auth import Caller

POLL_S = 0.1
RECHECK_S = 5
MAX_STREAMS = 100


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


def streamed(
    caller: Caller, poll: Callable[[], Iterable[str]], close: Callable[[], None] = lambda: None
) -> EventStream:
    """Sends what `poll` gives, for as long as the caller's key or session holds."""
    streams = caller.desk.streams
    if len(streams) >= MAX_STREAMS:
        close()
        raise HTTPException(429, f"{MAX_STREAMS} streams are open already.")

    async def messages() -> AsyncIterator[str]:
        streams.add(poll)
        try:
            with suppress(*STORE_ERRORS):  # the client comes back, and resumes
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
