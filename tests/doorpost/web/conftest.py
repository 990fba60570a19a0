from contextlib import ExitStack, closing

import httpx2
import pytest

from engine.packs.store import DEFAULT_PACK
from gallery.head import Model
from tests.support.browser import checked_page, chromium
from tests.support.command import Host, opened_site
from tests.support.factory import Factory
from tests.support.servers import RedisServer, address_of


def pytest_itemcollected(item):
    """Marks for `make test-proxy` each test that has a browser, or Playwright's `expect`."""
    if "browser" in item.fixturenames or hasattr(item.module, "expect"):
        item.add_marker("browser")


def pytest_configure(config):
    config.addinivalue_line("markers", "browser: drives the console in Chromium")


@pytest.fixture
def key(host):
    return lambda role: host("keys", "add", f"{role}-key", "--role", role).stdout.strip()


@pytest.fixture
def client_of():
    def client_of(service, key=None, **options):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        base_url = f"{address_of(service)}/api/v1"
        return httpx2.Client(
            base_url=base_url, headers=headers, trust_env=False, timeout=60, **options
        )

    return client_of


@pytest.fixture(scope="session")
def factory(tmp_path_factory, models_dir, pack_store):
    folder = tmp_path_factory.mktemp("factory")
    host = Host(folder / "host", models_dir, pack_store.cache_dir)
    with closing(RedisServer(folder / "redis")) as server, closing(server.client()) as redis:
        host.env["DOORPOST_REDIS_URL"] = server.url
        with opened_site(host, server, models_dir) as site:
            factory = Factory(host, site, redis, Model.of(pack_store.manifest(DEFAULT_PACK)))
        with host.running("serve") as service:
            factory.address = address_of(service)
            yield factory


@pytest.fixture(scope="module")
def browser():
    """Not for the whole run, since Playwright holds the thread's event loop while it is open."""
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(factory, browser):
    """Opens a route of the factory's console in a new page."""
    with ExitStack() as stack:

        def visit(route, user="admin"):
            page = stack.enter_context(checked_page(browser, factory.address))
            factory.open(page, route, user)
            return page

        yield visit
