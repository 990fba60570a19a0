import socket
from contextlib import closing

import httpx2
from fastapi import FastAPI

from doorpost.settings import HttpSettings
from doorpost.web.server import WebServer


def test_an_answers_body_does_not_wait_for_the_client_to_acknowledge_its_headers():
    app = FastAPI()

    @app.get("/")
    async def sends_at_once() -> bool:
        [connection] = server._server.server_state.connections
        accepted = connection.transport.get_extra_info("socket")
        return bool(accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY))

    with closing(WebServer(HttpSettings(port=0), app)) as server:
        assert httpx2.get(server.url, trust_env=False).json() is True
