"""Running the daemon: as its own process, or in the test's."""

import asyncio
import json
import time
from contextlib import asynccontextmanager, contextmanager
from itertools import count

from listwatch.config.loading import load_config
from listwatch.daemon.main import Daemon
from listwatch.daemon.reloading import ConfigWatch
from listwatch.extract.registry import known_types, options_model
from tests.support.server import Reply

_PATIENCE = 40
_runs = count()


def until(condition):
    """The first true value of `condition()`."""
    give_up = time.monotonic() + _PATIENCE
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return value


async def eventually(condition):
    """As `until`, for a condition that may be a coroutine function."""
    async with asyncio.timeout(_PATIENCE):
        while True:
            value = condition()
            if value := await value if asyncio.iscoroutine(value) else value:
                return value
            await asyncio.sleep(0.02)


@contextmanager
def daemon_process(cli, *options):
    """`listwatch daemon`, killed at the end if it still runs. `process.log()` is what it has logged."""
    file = cli.folder / f"daemon-{next(_runs)}.log"
    with file.open("w") as log, cli.start("daemon", *options, stdout=log, stderr=log) as process:
        process.log = file.read_text
        try:
            yield process
        finally:
            process.kill()
            print(process.log())


@asynccontextmanager
async def daemon_task(database, directory):
    """A Daemon in this event loop. `daemon.reload.set()` is its SIGHUP."""
    watch = ConfigWatch(directory)
    with watch.reading():
        daemon = Daemon(database, directory, load_config(directory, options_model, known_types()))
    daemon.reload = asyncio.Event()
    task = asyncio.create_task(daemon.run(None, watch, daemon.reload))
    try:
        yield daemon
    finally:
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled(), task.exception()


class Receiver:
    """A webhook, as an answer for `Server`."""

    def __init__(self):
        self.is_up = True
        self.refused = 0
        self.messages = []

    def __call__(self, request):
        if not self.is_up:
            self.refused += 1
            return Reply(status=503)
        self.messages.append(json.loads(request.body))
        return Reply()

    @property
    def changes(self):
        """In order of arrival, without repeats."""
        return list({it["id"]: it for message in list(self.messages) for it in message.get("changes", ())}.values())

    @property
    def events(self):
        return [(message["event"], message["source"]) for message in self.messages if "source" in message]
