import os

import pytest
from tenacity import wait_none


@pytest.fixture(autouse=True)
def _quick_and_direct(monkeypatch):
    monkeypatch.setattr("listwatch.fetch.fetcher.BACK_OFF", wait_none())
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
