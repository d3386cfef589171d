import json

import pytest

from tests.support.autoindex import autoindex
from tests.support.crawling import Watch, failing
from tests.support.server import Reply, Server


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
    """Takes messages into `taken`, unless `refuse(request)` gives a status or a Reply."""

    def answer(request):
        if status := server.refuse(request):
            return status if isinstance(status, Reply) else Reply(status=status, headers={"Location": "/elsewhere"})
        server.taken.append(json.loads(request.body))
        return Reply(status=204)

    with Server(answer) as server:
        server.taken, server.refuse = [], lambda request: None
        yield server
