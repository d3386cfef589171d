"""`review --patch`, in a terminal, in records and in a comment."""

import json
import re
import shlex
from urllib.request import urlopen

import pytest

from listwatch import open_index
from listwatch.model.patch import FilePatch, Patch
from listwatch.present.patch import patches_markdown
from tests.support.cli import Cli
from tests.support.installs import Registries, build_tarball
from tests.support.server import Server

SCRIPT = "/* ``` </details> <img src=x> @someone */\nsteal()\n"


@pytest.fixture
def cli(tmp_path):
    registries = Registries()
    hook = {"scripts": {"postinstall": "node setup.js"}}
    registries.publish(build_tarball("calm", "1.0.0", {"a.js": "one\n"}))
    registries.publish(build_tarball("calm", "1.0.1", {"a.js": "two\n"}))
    registries.publish(build_tarball("tide", "1.0.0", {"a.js": "1\n"}))
    registries.publish(build_tarball("tide", "1.0.1", {"a.js": "2\n", "setup.js": SCRIPT}, **hook))
    registries.publish(build_tarball("fresh", "1.0.1", {"a.js": "bulk\n", "setup.js": "greet()\n"}, **hook))
    with Server(registries) as site:
        made = Cli(tmp_path, tmp_path / "index.db")
        made.site, made.registry = site, f"{site.url}/npm/"
        write_lock(tmp_path / "base.json", made.registry, "1.0.0", ["calm", "tide"])
        write_lock(tmp_path / "package-lock.json", made.registry, "1.0.1", ["calm", "fresh", "tide"])
        made.review = lambda *more: made.run(
            "review", "base.json", "package-lock.json", "--registry", made.registry, *more, status=1
        )
        yield made


def write_lock(file, registry, version, names):
    packages = {"": {"name": "app"}}
    for name in names:
        with urlopen(registry + name) as answer:
            dist = json.load(answer)["versions"][version]["dist"]
        pin = {"version": version, "resolved": dist["tarball"], "integrity": dist["integrity"]}
        packages[f"node_modules/{name}"] = pin
    file.write_text(json.dumps({"lockfileVersion": 3, "packages": packages}))


def test_the_releases_with_an_alert_come_first_and_a_new_one_shows_only_what_runs(cli):
    output = cli.review("--patch").stdout
    assert output.index("+greet()") < output.index("+steal()") < output.index("-one\n+two")
    assert "bulk" not in output
    assert output.splitlines()[-1].startswith("Failed: 2 high alerts.")
    narrowed = cli.review("--path", "a.js").stdout
    assert "+bulk" in narrowed
    assert "steal" not in narrowed


def test_a_tarball_is_read_once_to_judge_it_and_once_for_its_lines(cli):
    cli.review("--patch")
    assert len([target for target in cli.site.targets if target.endswith("calm-1.0.1.tgz")]) == 2


def test_a_failing_review_names_the_command_that_shows_the_lines_without_an_index(cli):
    del cli.env["LISTWATCH_DB"]
    cli.env["XDG_DATA_HOME"] = cli.env["HOME"] = str(cli.folder / "home")
    failed = cli.review()
    assert "steal" not in failed.stdout
    [command] = re.findall("To read the changed lines: listwatch (.*)", failed.stderr)
    assert "+steal()" in cli.run(*shlex.split(command), status=1).stdout
    assert not (cli.folder / "home").exists()


def test_an_alerts_record_has_its_patch(cli):
    records = map(json.loads, cli.review("--patch", "--format", "jsonl").stdout.splitlines())
    patches = {record["package"]: record["patch"] for record in records}
    assert "+steal()" in patches["pkg:npm/tide@1.0.1"]
    assert "greet" not in patches["pkg:npm/tide@1.0.1"]


def test_markdown_folds_each_file_in_a_fence_that_its_text_cannot_close(cli):
    output = cli.review("--patch", "--format", "markdown").stdout
    assert output.count("<details>") == 6
    assert "<summary><code>tide 1.0.1: setup.js</code>" in output
    assert "\n````diff\n@@ -0,0 +1,2 @@\n+/* ``` </details> <img src=x> @someone */\n+steal()\n````\n" in output


def test_markdown_keeps_to_its_room_and_spends_it_first_on_what_runs():
    files = [FilePatch(None, f"<{number}>.js", [f"+é {line}" for line in range(5000)]) for number in range(300)]
    files[-1].runs_at_install = True
    text = patches_markdown([Patch("", "pkg:npm/tide@1.0.0", files)], 20_000)
    assert 15_000 < len(text.encode()) <= 20_000
    assert text.startswith("<details><summary><code>tide 1.0.0: &lt;299&gt;.js")
    assert text.count("<details>") == text.count("</details>") > 4
    assert "more changed files did not fit" in text


async def test_a_program_gets_the_patches(cli, monkeypatch):
    monkeypatch.chdir(cli.folder)
    async with open_index(cli.location, config=cli.config) as index:
        review = await index.review("package-lock.json", "base.json", registry=cli.registry, patch="setup.js")
    assert [(it.b, it.files[0].path) for it in review.patches] == [
        ("pkg:npm/fresh@1.0.1", "setup.js"),
        ("pkg:npm/tide@1.0.1", "setup.js"),
    ]
