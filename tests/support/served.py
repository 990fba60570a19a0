"""The API, served from the test's own process. Unlike a TestClient, it can answer with a stream."""

import socket
import threading
from contextlib import ExitStack, contextmanager

import httpx2
import uvicorn

from doorpost.actions import accounts
from doorpost.runtime.background_jobs import BackgroundJobs
from doorpost.runtime.supervisor import Supervisor
from doorpost.web.app import API, make_app
from records.accounts import Account


@contextmanager
def served(inside):
    """Yields a function that adds a key, and returns a client with it. No background job runs."""
    app = make_app(inside, Supervisor(), BackgroundJobs(inside))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as stack:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        base_url = f"http://127.0.0.1:{listener.getsockname()[1]}{API}"

        def client_of(name, role, departments=(), sites=()):
            account = Account(name, "key", role, tuple(departments), tuple(sites))
            headers = {"Authorization": f"Bearer {accounts.add_account(inside, 'test', account)}"}
            options = {"headers": headers, "trust_env": False, "timeout": 60}
            return stack.enter_context(httpx2.Client(base_url=base_url, **options))

        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        yield client_of
