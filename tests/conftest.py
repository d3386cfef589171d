import pytest

from listwatch.store import open_database


@pytest.fixture
def location(tmp_path):
    """Where a new index may be made, as `--db` takes it."""
    return str(tmp_path / "index.db")


@pytest.fixture
async def database(location):
    async with open_database(location) as opened:
        yield opened
