import itertools
import os
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
from filelock import FileLock
from hypothesis import settings

from doorpost.demo.footage import FPS, orl_photo
from doorpost.demo.rtsp import SimulatedCamera
from engine.errors import EngineError
from engine.faces.liveness import LivenessModels
from engine.loading import Engine
from engine.packs.store import DEFAULT_PACK, PackStore
from engine.settings import EngineSettings
from gallery.store import GalleryStore
from tests.support import weights
from tests.support.command import Host, opened_site
from tests.support.films import Stage
from tests.support.firm import Firm
from tests.support.servers import RedisServer, postgres

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def _failing_in_ci(report):
    """A user's machine may lack data, a server or a library. CI may not, so there nothing skips."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"With CI set, no test may be skipped. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failing_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failing_in_ci((yield))


@pytest.fixture(scope="session")
def models_dir():
    folder = ROOT / ".cache" / "test-models"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        weights.fetch(folder)
    return folder


@pytest.fixture(scope="session")
def pack_store(tmp_path_factory, models_dir):
    """Its prepared graphs serve all the tests of one run."""
    own = tmp_path_factory.getbasetemp()
    folder = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    pack_store = PackStore(folder / "packs", models_dir)
    pack_store.cache_dir.mkdir(parents=True, exist_ok=True)
    return pack_store


@pytest.fixture(scope="session")
def engine(pack_store):
    return Engine.load(pack_store.open(DEFAULT_PACK), EngineSettings(device="cpu"))


@pytest.fixture(scope="session")
def liveness_models(pack_store):
    try:
        return LivenessModels.load(pack_store)
    except EngineError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def curve(pack_store):
    return pack_store.manifest(DEFAULT_PACK).calibration


@pytest.fixture(scope="session")
def outside():
    """Finds evaluation data or weights that may not be passed on with the project."""

    def find(variable, name):
        path = Path(os.environ.get(variable, "/nonexistent"), name)
        if not path.exists():
            pytest.skip(f"{variable} does not hold {name}")
        return path

    return find


@pytest.fixture
def server(tmp_path):
    with closing(RedisServer(tmp_path / "redis")) as running:
        yield running


@pytest.fixture
def redis(server):
    with closing(server.client()) as client:
        yield client


@pytest.fixture
def store(redis):
    return GalleryStore(redis)


@pytest.fixture
def make_host(tmp_path, models_dir, pack_store):
    return lambda name: Host(tmp_path / name, models_dir, pack_store.cache_dir)


@pytest.fixture
def doorpost(make_host):
    """With the embedded Redis."""
    return make_host("host")


@pytest.fixture
def host(doorpost, server):
    """With the Redis of the fixtures `server` and `redis`."""
    doorpost.env["DOORPOST_REDIS_URL"] = server.url
    return doorpost


@pytest.fixture
def stage():
    return Stage()


@pytest.fixture
def camera(stage):
    with closing(SimulatedCamera(stage, FPS)) as simulated:
        yield simulated


@pytest.fixture(scope="session")
def orl(tmp_path_factory):
    """A folder for each of 40 people, with two photos in it."""
    folder = tmp_path_factory.mktemp("people") / "orl"
    for subject, number in itertools.product(range(1, 41), (1, 2)):
        path = folder / f"s{subject}" / f"s{subject}_{number:04}.pgm"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(orl_photo(subject, number))
    return folder


@pytest.fixture(scope="session")
def postgres_server():
    with postgres() as server:
        yield server.url


@pytest.fixture
def postgres_url(postgres_server):
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {(name := f'test_{uuid4().hex}')}")
    return f"{postgres_server}/{name}"


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/records.sqlite"
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def site(host, server, models_dir):
    """The same installation as `host`, from inside."""
    with opened_site(host, server, models_dir) as opened:
        yield opened


@pytest.fixture
def firm(request, tmp_path, server):
    """In SQLite, or in both databases if the test asks for `database_url`."""
    url = (
        request.getfixturevalue("database_url") if "database_url" in request.fixturenames else None
    )
    firm = Firm(tmp_path, server.url, url)
    with firm.host.opened():
        firm.watch()
        yield firm
