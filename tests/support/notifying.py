"""A notifier with one target, and what its receiver took."""

import json
from contextlib import contextmanager

from listwatch.config.settings import NotifyTarget, Settings
from listwatch.notify.notifier import Notifier
from tests.support.server import Reply, Server


@contextmanager
def receiving():
    """Takes messages into `taken`, unless `refuse(request)` gives a status or a Reply."""

    def answer(request):
        if status := server.refuse(request):
            return status if isinstance(status, Reply) else Reply(status=status, headers={"Location": "/elsewhere"})
        server.taken.append(json.loads(request.body))
        return Reply(status=204)

    with Server(answer) as server:
        server.taken, server.refuse = [], lambda request: None
        yield server


async def notifier_for(database, url, **keys):
    notifier = Notifier(database, Settings(notify=(NotifyTarget("hook", url, **keys),)))
    await notifier.register()
    return notifier


def events(receiver):
    return [body["event"] for body in receiver.taken]


def keys(receiver):
    return [change["entry"]["key"] for body in receiver.taken for change in body.get("changes", ())]
