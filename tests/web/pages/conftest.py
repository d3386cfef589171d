import pytest_asyncio

from tests.support.browser import new_tab


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def tab():
    """One browser tab for all the tests of a module."""
    async with new_tab() as opened:
        yield opened
