"""Calls one ONVIF device, with its login, and within a limit on the size of each reply.

onvif-zeep-async would do this too. But it follows redirects, reads replies of any size and
configures logging on import, and we need only four of its calls.
"""

import hashlib
import secrets
from base64 import b64encode
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

import httpx2

MAX_REPLY_BYTES = 1_000_000
WSS = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss"
NAMESPACES = {
    "s": "http://www.w3.org/2003/05/soap-envelope",
    "tds": "http://www.onvif.org/ver10/device/wsdl",
    "trt": "http://www.onvif.org/ver10/media/wsdl",
    "tt": "http://www.onvif.org/ver10/schema",
}
REFUSALS = ("NotAuthorized", "FailedAuthentication", "InvalidSecurity")
UNREADABLE = (
    httpx2.InvalidURL,
    ElementTree.ParseError,
    ValueError,
    LookupError,
    NotImplementedError,
)
"""What a strange path, encoding or kind of digest in a reply raises."""


class BadReplyError(Exception):
    """The device answered, but not with what was asked for."""


class NotAuthorisedError(BadReplyError):
    """The device wants a login, or has refused ours."""


class SoapClient:
    """Takes only paths, so that no reply can lead a request, and the login, to another host."""

    def __init__(
        self, origin: str, username: str = "", password: str = "", clock_offset_s: float = 0
    ) -> None:
        """A device refuses a login that is not dated by its own clock."""
        self._username, self._password = username, password
        self._clock_offset = timedelta(seconds=clock_offset_s)
        self._origin = httpx2.URL(origin)
        self.http = httpx2.AsyncClient(
            auth=httpx2.DigestAuth(username, password) if username else None,
            headers={"Accept-Encoding": "identity"},
            event_hooks={"response": [_limit_size]},
            verify=False,
            trust_env=False,
            timeout=None,
        )

    async def call(self, path: str, operation: str, arguments_xml: str = "") -> Element:
        """The response to an operation such as "trt:GetProfiles"."""
        prefix, _, name = operation.partition(":")
        declarations = " ".join(f'xmlns:{key}="{uri}"' for key, uri in NAMESPACES.items())
        envelope = (
            f'<?xml version="1.0" encoding="UTF-8"?><s:Envelope {declarations}>{self._header()}'
            f"<s:Body><{operation}>{arguments_xml}</{operation}></s:Body></s:Envelope>"
        )
        kind = f'application/soap+xml; charset=utf-8; action="{NAMESPACES[prefix]}/{name}"'
        try:
            url = self._origin.copy_with(path=path)
            reply = await self.http.post(url, content=envelope, headers={"Content-Type": kind})
            if reply.status_code in (401, 403):
                raise NotAuthorisedError
            root = ElementTree.fromstring(reply.content)
        except UNREADABLE:
            raise BadReplyError from None
        codes = " ".join(each.text or "" for each in root.iterfind(".//{*}Fault//{*}Value"))
        if any(refusal in codes for refusal in REFUSALS):
            raise NotAuthorisedError
        if (response := root.find(f"{{*}}Body/{{*}}{name}Response")) is None:
            raise BadReplyError
        return response

    def _header(self) -> str:
        """WS-Security's UsernameToken. A device that wants HTTP's digest asks for that."""
        if not self._username:
            return ""
        nonce = secrets.token_bytes(16)
        created = f"{datetime.now(UTC) + self._clock_offset:%Y-%m-%dT%H:%M:%SZ}"
        digest = hashlib.sha1(nonce + f"{created}{self._password}".encode())
        return (
            f'<s:Header><Security xmlns="{WSS}-wssecurity-secext-1.0.xsd"><UsernameToken>'
            f"<Username>{escape(self._username)}</Username>"
            f'<Password Type="{WSS}-username-token-profile-1.0#PasswordDigest">'
            f"{b64encode(digest.digest()).decode()}</Password>"
            f'<Nonce EncodingType="{WSS}-soap-message-security-1.0#Base64Binary">'
            f"{b64encode(nonce).decode()}</Nonce>"
            f'<Created xmlns="{WSS}-wssecurity-utility-1.0.xsd">{created}</Created>'
            "</UsernameToken></Security></s:Header>"
        )


async def _limit_size(response: httpx2.Response) -> None:
    """A hook, since it must also cover the challenge that httpx reads by itself."""
    is_packed = response.headers.get("Content-Encoding", "identity") != "identity"
    if is_packed or not isinstance(response.stream, httpx2.AsyncByteStream):
        raise BadReplyError
    response.stream = _LimitedStream(response.stream)


class _LimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                raise BadReplyError
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
