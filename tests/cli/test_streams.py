import os
import subprocess
import sys

import pytest

from tests.support.server import Server, static


@pytest.fixture
def run(tmp_path):
    """Runs the real program, with the named streams going to a pipe that nobody reads."""

    def run(*arguments, unread=(), redirect=""):
        program = [sys.executable, "-c", "from listwatch.cli import main; main()", "--config", ".", "--db", "index.db"]
        reader, writer = os.pipe()
        os.close(reader)
        with os.fdopen(writer, "wb") as pipe:
            streams = {name: pipe if name in unread else subprocess.PIPE for name in ("stdout", "stderr")}
            shell = ["sh", "-c", f'exec "$@" {redirect}', "sh"]
            return subprocess.run([*shell, *program, *arguments], cwd=tmp_path, timeout=60, check=False, **streams)

    return run


def test_a_reader_that_leaves_changes_neither_the_work_nor_the_verdict(run, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/list.json").write_text('[{"name": "tide"}]')
    (tmp_path / "sources").mkdir()
    with Server(static(tmp_path / "site")) as server:
        for name in ("absent", "list"):
            keys = f'type = "custom"\nurl = "{server.url}/{name}.json"\nrows = "@"\nfields.name = "name"\n'
            (tmp_path / f"sources/{name}.toml").write_text(keys)
        assert run("crawl", unread=("stdout", "stderr")).returncode == 1
    assert b"tide" in run("search").stdout
    assert run("diff", "site", "sources", "--exit-code", unread=("stdout",)).returncode == 1
    assert run("identify", "site", "--exit-code", unread=("stdout", "stderr")).returncode == 1
    assert run("search", "size:>much", unread=("stderr",)).returncode == 2

    followed = run("changes", "--follow", "--after", "0", unread=("stdout",))
    assert (followed.returncode, followed.stderr) == (0, b"")


def test_closed_streams_are_no_error(run):
    result = run("completion", "bash", redirect="<&- >&-")
    assert (result.returncode, result.stderr) == (0, b"")
