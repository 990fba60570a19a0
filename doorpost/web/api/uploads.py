"""A file as the body of a request."""

import asyncio
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from doorpost.web.api.schemas import FILE

UPLOAD_S = 120
NOT_EMPTY = {"schema": FILE["schema"] | {"minLength": 1}}
UPLOAD = {"requestBody": {"required": True, "content": {"application/octet-stream": NOT_EMPTY}}}


async def uploaded(request: Request) -> bytes:
    """Reads the body on the event loop, so that a slow upload holds no thread."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "Send the file itself as the body, as curl --data-binary does.")
    try:
        async with asyncio.timeout(UPLOAD_S):
            content = await request.body()
    except TimeoutError:
        raise HTTPException(408, f"The upload took over {UPLOAD_S} s.") from None
    if not content:
        raise HTTPException(422, "Send the file as the request's body.")
    return content


Upload = Annotated[bytes, Depends(uploaded)]
