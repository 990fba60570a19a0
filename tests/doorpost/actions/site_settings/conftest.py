import pytest

from tests.support.site_settings import NO_LIVENESS


@pytest.fixture
def firm(firm):
    firm.configure(NO_LIVENESS)
    return firm
