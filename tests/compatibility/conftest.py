from types import SimpleNamespace

import pytest

from tests.compatibility.released import FORMAT_1, frozen, load, restore, surroundings
from tests.support.cli import Cli


@pytest.fixture
def format1(tmp_path, location):
    """The index of format 1, not yet opened, with its configuration, its sites and its webhook."""
    restore(FORMAT_1, location)
    cli, responses = Cli(tmp_path, location), load(FORMAT_1 / "sites.json.gz")
    with surroundings(cli, FORMAT_1) as (sites, webhook):
        sites.answer = present = frozen(responses["present"])
        yield SimpleNamespace(
            cli=cli, sites=sites, webhook=webhook, present=present, future=frozen(responses["future"])
        )
