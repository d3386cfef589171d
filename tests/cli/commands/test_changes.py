import asyncio
import csv
import io
import json
import signal

import pytest

from listwatch.model.entry import Change, file_entry
from listwatch.store.upkeep.pruning import prune
from listwatch.text.times import now
from tests.support.index import record


@pytest.fixture
async def _filled(database):
    await record(database, "m", [Change("added", file_entry(f"f{n}", size=1), baseline=True) for n in range(60)])
    await record(database, "m", [Change("changed", file_entry("f1", size=2), {"size": 1}, mutated=True)])


pytestmark = pytest.mark.usefixtures("_filled")


def test_a_table_folds_a_baseline_and_shows_old_and_new_values(cli):
    _, baseline, changed = cli.run("changes").stdout.splitlines()
    assert baseline.endswith("baseline  first look: 60 entries")
    assert changed.endswith("MUTATED   f1: size 1 B → 2 B")
    assert len(cli.run("changes", "--expand", "--limit", "0").stdout.splitlines()) == 62


@pytest.mark.parametrize(("args", "ids"), [([], ["60", "61"]), (["--after", "0"], ["1", "2"])])
def test_a_limit_keeps_the_newest_or_with_after_the_next(cli, args, ids):
    rows = list(csv.DictReader(io.StringIO(cli.run("changes", *args, "--limit", "2", "--format", "csv").stdout)))
    assert [row["id"] for row in rows] == ids
    assert rows[1]["entry.path"] == "f1"


def test_changes_are_counted(cli):
    counts = cli.records("changes", "--count-by", "change", "--since", "1h")
    assert counts == [{"value": "added", "count": 60}, {"value": "changed", "count": 1}]


def test_an_empty_result_says_where_the_log_ends(cli):
    assert "No changes match. The log ends at id 61." in cli.run("changes", "change:removed").stderr


async def test_follow_outlives_the_pruning_of_where_it_began(cli, database):
    with cli.start("changes", "--since", "1h", "--limit", "1", "--follow", "--format", "jsonl") as process:
        try:
            assert json.loads(await asyncio.to_thread(process.stdout.readline))["id"] == 61
            await prune(database, history_before=now())
            await record(database, "m", [file_entry("new")])
            assert json.loads(await asyncio.to_thread(process.stdout.readline))["id"] == 62
        finally:
            process.kill()


async def test_follow_prints_each_later_match_once(cli, database):
    with cli.start("changes", "-skipped", "--after", "60", "--follow", "--format", "jsonl") as process:

        async def next_id():
            return json.loads(await asyncio.wait_for(asyncio.to_thread(process.stdout.readline), 60))["id"]

        try:
            assert await next_id() == 61
            await record(database, "m", [file_entry("skipped"), file_entry("new")])
            assert await next_id() == 63
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60) == ("", "")
            assert process.returncode == 130
        finally:
            process.kill()
