import json
import re
from pathlib import Path

import pytest

from tests.support.cli import Cli

URL = "https://mirror.example.org/pub/"


@pytest.fixture
def cli(tmp_path, location):
    return Cli(tmp_path, location)


def test_the_shipped_examples_are_valid(cli):
    assert "5 sources, all valid" in cli.run("check", "--config", Path(__file__).parents[3] / "examples").stderr


def test_a_warning_is_shown_and_is_no_fault(cli):
    cli.source("mirror", type="directory", url=URL, enabled=False)
    (cli.config / "listwatch.toml.txt").write_text("[defaults]\n")
    said = cli.run("check").stderr
    assert "listwatch.toml.txt: is not read" in said
    assert "1 source (1 disabled), all valid" in said


def test_the_faults_of_all_files_are_reported_at_once(cli):
    cli.source("first", type="directory", url=URL, evrey="6h")
    cli.source("second", type="doxygn", url=URL)
    cli.source("third", type="directory", url=URL, username="me", password="${NO_SUCH_SECRET}")
    (cli.config / "listwatch.toml").write_text('[[notify]]\nurl = "https://hooks.example.org/"\nquery = "szie:>1"\n')
    said = cli.run("check", status=2).stderr
    for fault in ("first.toml.*evrey.*every", "second.toml.*doxygen", "third.toml.*NO_SUCH_SECRET", "notify.*szie"):
        assert re.search(fault, said), said


def test_a_line_of_a_manifest_that_cannot_be_used_is_named(cli):
    (cli.config / "sources" / "requirements.in").write_text("moon==1.0\ngit+https://git.example.org/tide\n")
    cli.source("app", type="pypi", **{"from": "requirements.in"})
    assert re.search(r"app: .*requirements\.in.*2", cli.run("check", status=1).stderr)


def test_a_mistyped_folder_is_not_valid(cli):
    assert "is not a directory" in cli.run("--config", "nowhere", "check", status=2).stderr


def test_the_schema_covers_every_type_whatever_the_configuration_holds(cli):
    cli.source("broken", "not TOML")
    schema = json.loads(cli.run("check", "--schema").stdout)
    assert {*schema["properties"]["type"]["enum"]} >= {
        *("jsdelivr", "wheelodex", "filesearch", "doxygen", "directory", "pypi", "custom")
    }
