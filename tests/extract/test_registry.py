import subprocess
import sys
from pathlib import Path

import pytest

from listwatch.errors import ConfigError
from listwatch.extract.registry import BUILT_IN, extractor_class, known_types, options_model
from tests.support.cli import ProcessCli
from tests.support.plugins import PLUG_IN, plug_ins
from tests.support.server import Server, pages

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_type_has_options_with_a_url(name):
    assert "url" in options_model(name).model_fields


def test_an_unknown_type_gets_a_suggestion():
    with pytest.raises(ConfigError, match="did you mean 'directory'"):
        extractor_class("directry")


def test_a_plug_in_is_imported_only_when_asked_for_and_never_shadows_a_built_in(tmp_path):
    with plug_ins(tmp_path, mine=PLUG_IN, custom=PLUG_IN):
        assert known_types() == sorted([*BUILT_IN, "mine"])
        assert extractor_class("custom").__name__ == "CustomExtractor"
        assert "plugged_mine" not in sys.modules
        assert extractor_class("Mine").__module__ == "plugged_mine"


def test_a_plug_in_keeps_a_name_that_was_built_in_later(tmp_path):
    with plug_ins(tmp_path, apt=PLUG_IN):
        assert extractor_class("apt").__module__ == "plugged_apt"
        assert extractor_class("rpm").__name__ == "RpmExtractor"


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("import a_missing_module", "failed to import: ModuleNotFoundError"),
        ("raise SystemExit(3)", "failed to import: SystemExit"),
        ("def (", "failed to import: SyntaxError"),
        ("Plugged = len", "is not a subclass of listwatch.Extractor"),
        ("from listwatch import Extractor as Plugged", "does not define extract"),
        (PLUG_IN + "    Options = dict", "has an Options attribute"),
    ],
)
def test_a_broken_plug_in_is_named(tmp_path, code, said):
    with plug_ins(tmp_path, bad=code), pytest.raises(ConfigError, match=f"type 'bad' .*plugged_bad.* {said}"):
        extractor_class("bad")


def test_two_plug_ins_with_one_name_are_refused(tmp_path):
    with plug_ins(tmp_path, same=PLUG_IN, Same=PLUG_IN), pytest.raises(ConfigError, match="several plug-ins"):
        extractor_class("same")


def test_the_example_installs_and_crawls_beside_broken_plug_ins(tmp_path, location):
    target = tmp_path / "site-packages"
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, "--target", target, EXAMPLE], check=True)
    cli = ProcessCli(tmp_path, location)
    cli.env["PYTHONPATH"] = str(target)
    stanza = "Package: {0}\nVersion: 1\nDescription: a\n b\nFilename: ./{0}.deb\nSize: 5\nSHA256: {1}\n\n".format
    served = {"/Packages": stanza("tool", "a" * 64) + stanza("notes", "b" * 64)}
    raises = PLUG_IN.replace("return Extraction()", "raise KeyError('oops')")
    with Server(pages(served)) as site, plug_ins(target, exits="raise SystemExit(0)", raises=raises):
        cli.run("add", f"{site.url}/Packages")
        for name in ("exits", "raises"):
            cli.source(name, type=name, url=f"{site.url}/Packages")
        crawl = cli.run("crawl", status=None)
        assert crawl.returncode != 0
        assert "failed to import: SystemExit" in crawl.stderr
        assert "oops" in crawl.stderr
        served["/Packages"] = stanza("tool", "c" * 64)
        cli.run("crawl", status=crawl.returncode)
    changes = [(it["type"], it["entry"]["key"], it["entry"]["sha256"][0]) for it in cli.records("changes")]
    assert sorted(changes) == [
        ("added", "notes.deb", "b"),
        ("added", "tool.deb", "a"),
        ("changed", "tool.deb", "c"),
        ("removed", "notes.deb", "b"),
    ]
