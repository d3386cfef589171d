"""One attempt to bring one target up to date: waiting when asked to, shrinking messages, and passing refused ones."""

from collections.abc import Mapping
from contextlib import aclosing
from typing import NamedTuple

from tenacity import AsyncRetrying, RetryCallState

from listwatch.config.settings import NotifyTarget
from listwatch.notify.messages import Message
from listwatch.notify.outbox import BATCH, Outbox
from listwatch.notify.senders import Undelivered, send
from listwatch.store.database import Database, Lease
from listwatch.store.targets import TargetPosition, save_position

#: For how many seconds in all, and how often, one message waits when asked to. Then the attempt ends.
_LONGEST_PAUSE, _PAUSES = 120, 5
#: Messages refused in a row after which the newest ones are tried, to learn whether the target takes any.
_REFUSALS = 5
#: An error that may be the message's or an outage is taken for the message's in one of this many attempts in a row.
_DOUBTS = 5


class Refused(NamedTuple):
    message: Message
    error: Undelivered


async def send_patiently(target: NotifyTarget, message: Message) -> None:
    """Send, and wait out the short pauses that the target asks for. Raises Undelivered."""
    retrying = AsyncRetrying(
        retry=lambda state: _pause_asked_for(state) is not None,
        wait=lambda state: _pause_asked_for(state) or 0,
        stop=lambda state: state.attempt_number > _PAUSES or state.idle_for + state.upcoming_sleep > _LONGEST_PAUSE,
        reraise=True,
    )
    await retrying(send, target, message)


def _pause_asked_for(state: RetryCallState) -> float | None:
    """The seconds to wait after this attempt. After a 429 that names none, they double from a half."""
    error = state.outcome.exception() if state.outcome else None
    if not isinstance(error, Undelivered):
        return None
    return 2.0**state.attempt_number / 4 if error.pause is None and error.status == 429 else error.pause


class Delivery:
    """Sends under the target's lease.

    A message is set aside only once the target has taken another. One that refuses everything is broken, and its
    messages stay in the log, in order.
    """

    def __init__(
        self, database: Database, lease: Lease, target: NotifyTarget, failing_after: int, failures: int
    ) -> None:
        """`failures` is how many attempts in a row have failed before this one."""
        self._database = database
        self._lease = lease
        self._target = target
        self._outbox = Outbox(database, target, failing_after)
        self._blames_messages = failures % _DOUBTS == _DOUBTS - 1
        #: The most changes that the target is known to take in time.
        self._largest = BATCH
        #: The messages refused since the last that was taken. The saved position lies before them.
        self._refused: list[Refused] = []
        self._took_one = self._took_newest = False
        #: The position in the index.
        self.saved = TargetPosition()
        #: The position after the last message that the target took, while that is not saved.
        self.unsaved: TargetPosition | None = None
        self.set_aside: list[Refused] = []

    async def run(self, start: TargetPosition, end: TargetPosition, crashing: Mapping[str, int]) -> None:
        """Raises Undelivered if the target is not up to date afterwards."""
        self.saved = start
        while not await self._send_all(end, crashing):
            pass
        if self._refused and not (self._took_one and all(it.error.is_refusal for it in self._refused)):
            raise self._refused[0].error
        if self._outbox.position != self.saved or self._refused:
            await self._save(self._outbox.position)

    async def _send_all(self, end: TargetPosition, crashing: Mapping[str, int]) -> bool:
        """Returns False if the rest must be put into smaller messages."""
        async with aclosing(self._outbox.steps(self.saved, end, crashing)) as steps:
            async for message, position in steps:
                error = await self._try(message)
                if not error:
                    self._took_one = True
                    if self._refused or self._took_newest:
                        self._outbox.batch = self._largest
                    await self._save(position)
                elif message.changes > 1:
                    # Each time-out is a long wait, so there are fewer steps.
                    self._outbox.batch = max(1, min(message.changes, BATCH) // (4 if error.is_timeout else 2))
                    if error.is_timeout:
                        self._largest = self._outbox.batch
                    return False
                else:
                    self._refused.append(Refused(message, error))
                    self._outbox.batch = 1
                    if len(self._refused) >= _REFUSALS:
                        await self._prove_alive(end)
                        await self._save(position)
        return True

    async def _try(self, message: Message) -> Undelivered | None:
        """Returns the error if the message may be to blame for it, and raises any other."""
        try:
            await send_patiently(self._target, message)
        except Undelivered as error:
            is_too_slow = error.is_timeout and message.changes > 1
            if error.is_refusal or is_too_slow or (error.may_be_refusal and self._blames_messages):
                return error
            raise
        return None

    async def _prove_alive(self, end: TargetPosition) -> None:
        """Raise unless the target takes one of its newest messages, which it will get again in its place."""
        if self._took_newest:
            return
        refused = [it.message for it in self._refused]
        for message in await self._outbox.newest(self.saved, end):
            if message not in refused and not await self._try(message):
                self._took_one = self._took_newest = True
                return
        raise self._refused[0].error

    async def _save(self, position: TargetPosition) -> None:
        # An outage may have ended just now, so what it may have cost is tried once more.
        refused = [it for it in self._refused if it.error.is_refusal or await self._try(it.message)]
        self.unsaved = None if refused else position
        rows = [(message.to_json(), str(error)) for message, error in refused]
        await save_position(self._database, self._lease, self._target.name, position, rows)
        self.saved, self.unsaved, self._refused = position, None, []
        self.set_aside += refused
