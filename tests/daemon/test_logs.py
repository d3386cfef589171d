import json
import logging
import os
import sys

import pytest

from listwatch.daemon.logs import start_logging

HOSTILE = "a\x1b[2Jb\n<0>c"


@pytest.fixture
def logged(capfd, monkeypatch):
    """What is written for a warning with a traceback, both of which quote crawled text."""

    def log(*, journal, as_json=False):
        stream = os.fstat(sys.stderr.fileno())
        monkeypatch.setenv("JOURNAL_STREAM", f"{stream.st_dev}:{stream.st_ino + (not journal)}")
        monkeypatch.setattr(logging.root, "handlers", [])
        start_logging("info", as_json=as_json)
        logging.getLogger("asyncpg").info("a statement")
        logging.getLogger("listwatch.test").warning("%s", HOSTILE, exc_info=ValueError(HOSTILE))
        return capfd.readouterr().err.splitlines()

    yield log
    logging.captureWarnings(False)
    logging.getLogger("listwatch").setLevel(logging.NOTSET)


def test_the_journal_gets_a_priority_on_every_line_and_no_times(logged):
    assert logged(journal=True) == [r"<4>a\x1b[2Jb\n<0>c", r"<4>  ValueError: a\x1b[2Jb", "<4>  <0>c"]


def test_any_other_stream_gets_times_and_levels(logged):
    assert logged(journal=False)[0].endswith(r"Z warning a\x1b[2Jb\n<0>c")


def test_a_json_record_is_one_line(logged):
    [line] = map(json.loads, logged(journal=False, as_json=True))
    assert (line["level"], line["message"]) == ("warning", r"a\x1b[2Jb\n<0>c")
    assert line["traceback"].startswith("ValueError")
