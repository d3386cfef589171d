import pytest

from listwatch.store import open_database
from tests.support.cli import Cli


@pytest.fixture
def location(tmp_path):
    """Where a new index may be made, as `--db` takes it."""
    return str(tmp_path / "index.db")


@pytest.fixture
async def database(location):
    async with open_database(location) as opened:
        yield opened


@pytest.fixture
def cli(tmp_path, location):
    return Cli(tmp_path, location)
