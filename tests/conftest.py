import gc
import os
import shutil
import signal
from pathlib import Path

import pytest

from listwatch.store import open_database
from listwatch.store.sqlite import database as sqlite
from tests.support import programs
from tests.support.captured import needs_captured
from tests.support.cli import Cli
from tests.support.index import make_index
from tests.support.postgres import Postgres
from tests.support.postgres import programs as server_programs
from tests.support.server import Reply, Server

#: These run on both stores. The rest test an extractor or wording, and would only take twice as long.
#: LISTWATCH_TEST_STORE=sqlite or =postgresql runs every test on that one store.
_ON_BOTH = ("alerts", "store", "crawl", "review", "identify", "diff", "notify", "web", "compatibility", "test_api.py")
_STORES = ["sqlite", "postgresql"]


def pytest_configure():
    """A shell's background job ignores SIGINT, and so would the commands that tests start and then interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_xdist_auto_num_workers():
    """Tests often wait for a socket, a timer or a process, and one more worker fills those gaps."""
    return (os.cpu_count() or 1) + 1


def pytest_generate_tests(metafunc):
    if "store" in metafunc.fixturenames:
        area = metafunc.definition.path.relative_to(Path(__file__).parent).parts[0]
        if only := os.environ.get("LISTWATCH_TEST_STORE"):
            assert only in _STORES, f"LISTWATCH_TEST_STORE must be one of {_STORES}"
            metafunc.parametrize("store", [only])
        elif area in _ON_BOTH:
            metafunc.parametrize("store", _STORES)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that use PostgreSQL or the captured sites, before `-m` selects by marks."""
    for item in items:
        store = item.callspec.params.get("store") if hasattr(item, "callspec") else None
        if store == "postgresql" or "postgres" in item.fixturenames or needs_captured.mark in item.iter_markers():
            item.add_marker("external")


def pytest_collection_finish():
    """Thousands of collected tests live to the end, and every full collection of garbage would walk them."""
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    programs.current_test = item


@pytest.fixture(autouse=True)
def no_installer_settings(monkeypatch):
    """`add` reads the installers' settings, and those of this machine must not reach a test."""
    for name in [name for name in os.environ if name.lower().startswith(("npm_config_", "pip_", "uv_", "yarn_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("npm_config_userconfig", os.devnull)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)


@pytest.fixture(scope="session")
def dead_end():
    with Server(lambda request: Reply(status=403)) as proxy:
        yield proxy


@pytest.fixture(autouse=True)
def only_loopback(request, monkeypatch, dead_end):
    """Send what is meant for any other host, such as a default registry, to a proxy that leads nowhere."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HTTP_PROXY", dead_end.url)
    monkeypatch.setenv("HTTPS_PROXY", dead_end.url)
    monkeypatch.setenv("NO_PROXY", "localhost,127.0.0.1,::1,127.0.0.0/8")
    dead_end.requests.clear()
    yield
    # A browser or an installer may call home of its own accord.
    if not request.node.get_closest_marker("external"):
        assert [asked.target for asked in dead_end.requests] == [], "the test asked for a host that is not its own"


@pytest.fixture
def store():
    return "sqlite"


@pytest.fixture(scope="session")
def postgres():
    """One server for each test process. A test that stops it must start it again."""
    programs.require(server_programs(), "PostgreSQL's server")
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(request, postgres, monkeypatch):
    """An empty PostgreSQL database; with an empty index in it already for a test that takes `database`."""
    # Tests that kill a process wait for its leases to run out.
    monkeypatch.setenv("LISTWATCH_LEASE_SECONDS", "6")
    url = postgres.new_index() if "database" in request.fixturenames else postgres.empty_database()
    yield url
    postgres.drop(url)


@pytest.fixture(scope="session", autouse=True)
def no_fsync():
    """No test cuts the power, so commits in this process need not wait for the disk."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sqlite, "_WRITER_PRAGMAS", sqlite._WRITER_PRAGMAS + "PRAGMA synchronous = OFF;")
        yield


@pytest.fixture(scope="session")
def empty_index(tmp_path_factory):
    """An SQLite file to copy, which saves migrating a new one."""
    return make_index(tmp_path_factory.mktemp("empty") / "index.db")


@pytest.fixture
def location(request, store, tmp_path, empty_index):
    """Where an index may be made, as `--db` takes it; with an empty one already for a test that takes `database`."""
    if store == "postgresql":
        return request.getfixturevalue("postgres_url")
    if "database" in request.fixturenames:
        shutil.copy(empty_index, tmp_path / "index.db")
    return str(tmp_path / "index.db")


@pytest.fixture
async def database(location):
    async with open_database(location) as opened:
        yield opened


@pytest.fixture
def cli(tmp_path, location):
    return Cli(tmp_path, location)
