import csv
import io
import re

import pytest

from listwatch.model.entry import file_entry
from tests.support import past
from tests.support.index import record
from tests.support.releases import sha256


@pytest.fixture
async def _filled(database):
    await record(database, "mirror", [file_entry(f"{'hot' if n % 2 else 'lib'}/core{n}.py", size=n) for n in range(60)])


pytestmark = pytest.mark.usefixtures("_filled")


def test_arguments_join_into_one_query_and_may_start_with_a_minus(cli):
    found = cli.records("search", "-hot", "--sort", "-size", "core", "-size:>4")
    assert [entry["path"] for entry in found] == ["lib/core4.py", "lib/core2.py", "lib/core0.py"]


def test_only_a_table_has_a_default_limit(cli):
    table = cli.run("search", "core")
    assert len(table.stdout.splitlines()) == 51
    assert "first 50" in table.stderr
    rows = list(csv.DictReader(io.StringIO(cli.run("search", "core", "--format", "csv").stdout)))
    assert sorted(int(row["size"]) for row in rows) == list(range(60))


def test_counts_are_records(cli):
    assert cli.records("search", "hot", "--count-by", "ext") == [{"value": "py", "count": 30}]


def test_an_empty_result_is_explained_on_stderr(cli):
    result = cli.run("search", "core", "--at", "2001-01-01")
    assert not result.stdout
    assert "held nothing at 2001-01-01" in result.stderr


async def test_a_table_marks_withdrawn_releases_and_what_it_shows_can_be_pasted(cli, database):
    await past.fill(database)
    rows = cli.run("search", "six.py", "source:pypi").stdout.splitlines()[1:]
    assert [re.findall(r"\((.*)\)", row) for row in rows] == [["delisted"], ["yanked"], [], [], []]
    assert "tides 1.0 (delisted)" in cli.run("search", sha256(past.wheel("tides", "1.0"))[:12]).stdout
    assert "lib/old.txt" in cli.run("search", "old.txt", "--at", "2026-03-01 12:00").stdout
    digest = sha256("edited")
    for pasted in (digest[:12], f'"{digest}"', f"sha256-{digest}"):
        assert "lib/notes.txt" in cli.run("search", pasted).stdout
    assert "sea::to_metres" in cli.run("search", "to_metres()").stdout
    assert "tides 1.3" in cli.run("search", "tides==1.3").stdout


async def test_what_is_gone_is_found_at_the_time_that_the_advice_names(cli, database):
    await past.fill(database)
    [at] = re.findall(r"--at (\S+),", cli.run("search", sha256("old")).stderr)
    assert "lib/old.txt" in cli.run("search", sha256("old"), "--at", at).stdout


@pytest.mark.parametrize("command", ["search", "changes"])
def test_a_slip_gets_a_suggestion_that_a_shell_can_take(cli, command):
    assert "Did you mean 'source:mirror size:>10'?" in cli.run(command, "source:miror", "size>10").stderr


@pytest.mark.parametrize(
    ("args", "advice"),
    [(["sise:>1"], "did you mean size?"), (["--sort", "x", "--format", "csv"], "cannot sort"), (["--limt"], "--limit")],
)
def test_bad_usage_exits_with_2_and_prints_no_records(cli, args, advice):
    result = cli.run("search", *args, status=2)
    assert advice in result.stderr
    assert not result.stdout


def test_a_plain_search_loads_no_heavy_library(cli):
    cli.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imports = cli.run_process("search", "core", "size:>1").stderr
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "click" in loaded
    assert not loaded & {"aiohttp", "lark", "packageurl", "pydantic", "rich"}
