"""The HTTP server, on a thread of the main process. Cameras run in other processes."""

import os
import socket
import ssl
import sys
import threading

import uvicorn
from fastapi import FastAPI

from common.errors import ServiceError, UsageError
from doorpost.settings import HttpSettings

NICENESS = 3
STOP_S = 0.5
MAX_CONNECTIONS = 500


class WebServer:
    def __init__(self, settings: HttpSettings, app: FastAPI) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            limit_concurrency=MAX_CONNECTIONS,
            forwarded_allow_ips=list(settings.trusted_proxies),
            ssl_certfile=settings.certificate_file,
            ssl_keyfile=settings.key_file,
        )
        try:
            config.load()
        except (OSError, ssl.SSLError) as error:
            raise UsageError(
                f"http.certificate_file or http.key_file cannot be used: {error}"
            ) from None
        is_v6 = ":" in settings.host
        try:
            family = socket.AF_INET6 if is_v6 else socket.AF_INET
            self._socket = socket.create_server((settings.host, settings.port), family=family)
        except OSError as error:
            raise ServiceError(
                f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. "
                "Is Doorpost running already? DOORPOST_HTTP__PORT sets another port."
            ) from None
        # Connections inherit this. Without it, an answer's body waits 40 ms for the client to
        # acknowledge its headers. asyncio sets it only on sockets that it has made itself.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = settings.model_copy(update={"port": self._socket.getsockname()[1]}).url
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._run, name="http", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Requests that are under way get a moment, and streams are cut."""
        self._server.should_exit = True
        self._thread.join(STOP_S)

    def _run(self) -> None:
        if sys.platform == "linux":
            # On Linux this lowers only this thread and its children, so reports yield to cameras.
            os.nice(NICENESS)
        self._server.run([self._socket])
