from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.compatibility.released import FORMAT_1, FORMAT_2, frozen, load, restore, surroundings
from tests.support.cli import Cli


@contextmanager
def _released(folder, tmp_path, location):
    """A release's index, not yet opened, with its configuration, its sites and its webhook."""
    restore(folder, location)
    cli, responses = Cli(tmp_path, location), load(folder / "sites.json.gz")
    with surroundings(cli, folder) as (sites, webhook):
        sites.answer = present = frozen(responses["present"])
        future = frozen(responses["future"])
        yield SimpleNamespace(folder=folder, cli=cli, sites=sites, webhook=webhook, present=present, future=future)


@pytest.fixture
def format1(tmp_path, location):
    with _released(FORMAT_1, tmp_path, location) as released:
        yield released


@pytest.fixture
def format2(tmp_path, location):
    with _released(FORMAT_2, tmp_path, location) as released:
        yield released


@pytest.fixture(params=[FORMAT_1, FORMAT_2], ids=lambda folder: folder.name)
def any_format(request, tmp_path, location):
    with _released(request.param, tmp_path, location) as released:
        yield released
