import pytest

from tests.support.web import fill, served


@pytest.fixture
async def web(database):
    """A server on an empty index."""
    async with served(database) as running:
        yield running


@pytest.fixture
async def site(web, database):
    """A server on the sample index."""
    await fill(database)
    return web
