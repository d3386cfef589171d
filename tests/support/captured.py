"""Real pages with independent ground truth. They are other people's material, so they lie outside the repository."""

import os
from pathlib import Path

import pytest

SITES = Path(os.environ.get("LISTWATCH_TEST_SITES") or Path(__file__).parents[3] / "shared" / "sites")

needs_captured = pytest.mark.skipif(
    not SITES.is_dir(), reason="the captured sites are not beside this checkout (set LISTWATCH_TEST_SITES)"
)
