"""Trying the notification targets and counting what waits for them. No target's position in the log moves."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime

from listwatch.config.settings import NotifyTarget, Settings
from listwatch.errors import UsageError
from listwatch.notify.messages import about_test
from listwatch.notify.notifier import target_names, undelivered
from listwatch.notify.outbox import Outbox, news_query
from listwatch.notify.senders import Undelivered, send
from listwatch.service.workspace import Locations, Workspace
from listwatch.store.targets import log_end, position_at


def chosen_targets(
    locations: Locations, settings: Settings, names: Sequence[str]
) -> tuple[list[NotifyTarget], list[str]]:
    """The named targets or all: those that can be used, and why each of the others cannot."""
    if not (known := target_names(settings)):
        raise UsageError(f"there is no [[notify]] table in {locations.config_directory / 'listwatch.toml'}")
    if unknown := set(names) - set(known):
        raise UsageError(f"there is no target named {min(unknown)!r}; there is {', '.join(known)}")
    targets = [target for target in settings.notify if not names or target.name in names]
    disabled = [reason for name, reason in settings.disabled_targets.items() if not names or name in names]
    for target in targets:
        news_query(target)  # Raises for a faulty query before anything is sent.
    return targets, disabled


async def send_test(target: NotifyTarget) -> str | None:
    """Send a test message. Returns why it was not delivered, if it was not."""
    try:
        await send(target, about_test(target.name))
    except Undelivered as error:
        return str(error)
    return None


async def rehearse(
    workspace: Workspace, settings: Settings, target: NotifyTarget, since: datetime
) -> AsyncIterator[str]:
    """The text of each message that a target would have been sent since then."""
    async with workspace.database.read() as view:
        start, end = await position_at(view, since), await log_end(view)
    async for message, _ in Outbox(workspace.database, target, settings.failing_after).steps(start, end):
        yield message.text


async def backlog(workspace: Workspace) -> dict[str, int]:
    """How many changes each target has yet to be sent."""
    return await undelivered(workspace.database, workspace.config().settings)
