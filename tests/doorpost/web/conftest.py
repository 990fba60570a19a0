import re

import httpx2
import pytest

from tests.support.waiting import wait_until


@pytest.fixture
def key(host):
    return lambda role: host("keys", "add", f"{role}-key", "--role", role).stdout.strip()


def address_of(service):
    return wait_until(lambda: re.search(r"(https?://\S+)/metrics", service.log))[1]


@pytest.fixture
def client_of():
    def client_of(service, key=None, **options):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        base_url = f"{address_of(service)}/api/v1"
        return httpx2.Client(
            base_url=base_url, headers=headers, trust_env=False, timeout=60, **options
        )

    return client_of
