"""A notifier with one target, and what its receiver took."""

from listwatch.config.settings import NotifyTarget, Settings
from listwatch.notify.notifier import Notifier


async def notifier_for(database, url, **keys):
    notifier = Notifier(database, Settings(notify=(NotifyTarget("hook", url, **keys),)))
    await notifier.register()
    return notifier


def events(receiver):
    return [body["event"] for body in receiver.taken]


def keys(receiver):
    return [change["entry"]["key"] for body in receiver.taken for change in body.get("changes", ())]
