"""Trying the notification targets, seeing what waits for them, and sending again what they refused."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime

from listwatch.config.settings import NotifyTarget, Settings
from listwatch.errors import UsageError
from listwatch.model.report import SetAside, TargetStatus
from listwatch.notify.delivery import send_patiently
from listwatch.notify.messages import Message, about_test
from listwatch.notify.notifier import target_names, target_statuses
from listwatch.notify.outbox import Outbox, news_query
from listwatch.notify.senders import Undelivered, send
from listwatch.service.workspace import Locations, Workspace, usable
from listwatch.store.targets import delete_set_aside, log_end, position_at, set_aside_messages


def chosen_targets(
    locations: Locations, settings: Settings, names: Sequence[str]
) -> tuple[list[NotifyTarget], list[str]]:
    """The named targets or all: those that can be used, and why each of the others cannot."""
    if not (known := target_names(settings)):
        raise UsageError(f"there is no [[notify]] table in {locations.config_directory / 'listwatch.toml'}")
    if unknown := set(names) - set(known):
        raise UsageError(f"there is no target named {min(unknown)!r}; there is {', '.join(known)}")
    chosen = [target for target in settings.notify if not names or target.name in names]
    disabled = [reason for name, reason in settings.disabled_targets.items() if not names or name in names]
    for target in chosen:
        news_query(target)  # Raises for a faulty query before anything is sent.
    return chosen, disabled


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


async def targets(workspace: Workspace) -> list[TargetStatus]:
    """Each notification target's backlog and last error."""
    return await target_statuses(workspace.database, workspace.config().settings)


async def set_aside(workspace: Workspace, ids: Sequence[int] = ()) -> list[SetAside]:
    """The messages that targets refused, oldest first: those with these ids, or all."""
    messages, wanted = await set_aside_messages(workspace.database), set(ids)
    if unknown := wanted - {it.id for it in messages}:
        raise UsageError(f"no message {min(unknown)} is set aside: `listwatch set-aside` lists them")
    return [it for it in messages if not wanted or it.id in wanted]


async def resend(workspace: Workspace, ids: Sequence[int] = ()) -> dict[int, str | None]:
    """Send set-aside messages again. Gives for each why it is still set aside, or None if its target took it."""
    known = {target.name: target for target in usable(workspace.config()).settings.notify}
    outcomes: dict[int, str | None] = {}
    unreachable: dict[str, str] = {}
    for number, name, _, _, body in await set_aside(workspace, ids):
        if name not in known or name in unreachable:
            outcomes[number] = unreachable.get(name, f"the target {name} is off, or not in listwatch.toml")
            continue
        try:
            await send_patiently(known[name], Message.from_json(body))
        except Undelivered as error:
            outcomes[number] = str(error)
            if not error.is_refusal and not error.may_be_refusal:
                unreachable[name] = str(error)
        else:
            await delete_set_aside(workspace.database, [number])
            outcomes[number] = None
    return outcomes


async def discard(workspace: Workspace, ids: Sequence[int]) -> None:
    """Give up on these set-aside messages. Their changes stay in the log."""
    if not ids:
        raise UsageError("give the ids of the messages to discard: `listwatch set-aside` lists them")
    await delete_set_aside(workspace.database, [it.id for it in await set_aside(workspace, ids)])
