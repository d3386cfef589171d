"""The daemon's log, on stderr: plain lines or JSON lines, with priorities where stderr is the journal."""

import json
import logging
import os
import sys
from datetime import UTC, datetime

from listwatch.text.strings import printable
from listwatch.text.times import rfc3339

_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3, logging.CRITICAL: 2}


class _Lines(logging.Formatter):
    """A record may bring a dict `fields`, whose items become keys of its JSON line."""

    def __init__(self, *, as_json: bool, to_journal: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._to_journal = to_journal

    def format(self, record: logging.LogRecord) -> str:
        at, level = rfc3339(datetime.fromtimestamp(record.created, UTC)), record.levelname.lower()
        trace = self.formatException(record.exc_info).split("\n") if record.exc_info else []
        message, *trace = map(printable, [record.getMessage(), *trace])
        prefix = f"<{_PRIORITIES.get(record.levelno, 6)}>" if self._to_journal else ""
        if self._as_json:
            line = {"at": at, "level": level, "message": message, **getattr(record, "fields", {})}
            return prefix + json.dumps(line | ({"traceback": "\n".join(trace)} if trace else {}))
        prefix = prefix or f"{at} {level:<7} "
        return "\n".join([prefix + message, *(f"{prefix}  {line}" for line in trace)])


def start_logging(level: str, *, as_json: bool) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Lines(as_json=as_json, to_journal=_is_journal()))
    # Libraries stay at warnings: below that they log requests and statements, with whatever those hold.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("listwatch").setLevel(level.upper())
    logging.captureWarnings(True)


def _is_journal() -> bool:
    """The variable is inherited even where stderr has been redirected, so it names the stream that it means."""
    try:
        stream = os.fstat(sys.stderr.fileno())
    except (OSError, ValueError):
        return False
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
