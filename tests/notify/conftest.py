import pytest

from tests.support.autoindex import autoindex
from tests.support.crawling import Watch, failing
from tests.support.notifying import receiving
from tests.support.server import Server


@pytest.fixture
def tree():
    return {"a.txt": 1}


@pytest.fixture
def faults():
    return {}


@pytest.fixture
def watch(database, tree, faults):
    with Server(failing(autoindex(tree), faults)) as site:
        yield Watch(database, type="directory", url=site.url)


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server
