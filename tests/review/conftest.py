import os

import pytest

from tests.support.package_site import PackageSite
from tests.support.reviewing import RELEASES, Checkout


@pytest.fixture(autouse=True)
def no_other_settings(monkeypatch):
    """Those of pip and git on this machine must not reach a test."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "GIT_"))]:
        monkeypatch.delenv(name)
    for name in ("PIP_CONFIG_FILE", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"):
        monkeypatch.setenv(name, os.devnull)


@pytest.fixture
def site():
    with PackageSite(RELEASES) as served:
        yield served


@pytest.fixture
def checkout(tmp_path, site):
    return Checkout(tmp_path, site)
