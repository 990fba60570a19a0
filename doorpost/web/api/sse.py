"""Server-sent events, for as long as the caller is signed in and their limit stays the same."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, HTTPException
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import ServerSentEvent

from doorpost.actions.alarms import STORE_ERRORS
from doorpost.web.auth import Caller, SharedState
from doorpost.web.state import MAX_STREAMS

POLL_S = 0.1
RECHECK_S = 5
RECONNECT_MS = 1000

Poll = Callable[[], list[ServerSentEvent]]
"""Gives what is new since its last call, without waiting."""


def _take_slot(state: SharedState) -> Iterator[None]:
    if not state.streams.acquire(blocking=False):
        raise HTTPException(429, f"{MAX_STREAMS} live streams are open already. Close some tabs.")
    try:
        yield
    finally:
        state.streams.release()


StreamSlot = Annotated[None, Depends(_take_slot)]
"""Name it after the caller among a dependency's parameters, so that strangers take no slot."""


async def polled(caller: Caller, poll: Poll) -> AsyncIterator[ServerSentEvent]:
    with suppress(*STORE_ERRORS):  # the client connects again, and resumes
        while await run_in_threadpool(caller.is_still_valid):
            yield ServerSentEvent(retry=RECONNECT_MS)
            until_s = time.monotonic() + RECHECK_S
            while time.monotonic() < until_s:
                events = await run_in_threadpool(poll)
                if events and not await run_in_threadpool(caller.is_still_valid):
                    return
                for event in events:
                    yield event
                await asyncio.sleep(POLL_S)
