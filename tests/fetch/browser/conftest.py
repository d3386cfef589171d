import pytest

from listwatch.fetch.browser.chromium import Chromium
from listwatch.store import open_database
from tests.support.drawing import require_chromium


@pytest.fixture
async def database(tmp_path):
    """One backend is enough here. The browser is held, so that it does not start anew for each of a test's crawls."""
    require_chromium()
    browser = Chromium.acquire()
    try:
        async with open_database(str(tmp_path / "index.db"), create=True) as opened:
            yield opened
    finally:
        await browser.release()
