import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import listwatch
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.manifest import Manifest, Wanted

NAMES = re.compile(r"pypi|npm|whl|wheel|sdist|semver|jsdelivr|dist-info|github|doxygen", re.IGNORECASE)


def lines_naming(layer, names):
    files = list((Path(listwatch.__file__).parent / layer).rglob("*.py"))
    assert files
    return [(file.name, line) for file in files for line in file.read_text("utf-8").splitlines() if names.search(line)]


@pytest.mark.parametrize("layer", ["crawl", "store", "model", "alerts", "review", "identify", "service"])
def test_the_core_names_no_ecosystem_or_site(layer):
    assert lines_naming(layer, NAMES) == []


@pytest.mark.parametrize("layer", ["alerts", "review", "identify", "registry", "service"])
def test_no_layer_above_has_a_rule_of_one_ecosystem(layer):
    """These may speak of wheels and sdists, as the user's options do."""
    names = re.compile(r"pypi|npm|whl|semver|jsdelivr|dist-info|ecosystems\.python|extract\.sites", re.IGNORECASE)
    assert lines_naming(layer, names) == []


def test_an_ecosystem_is_imported_only_when_asked_for():
    program = (
        "import sys; from listwatch.ecosystems.releases import version_key; version_key('npm', '1');"
        "print([it for it in ('npm', 'python') if f'listwatch.ecosystems.{it}' in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "['npm']"


@pytest.mark.parametrize(
    ("purl_type", "name", "text", "pin"),
    [
        ("pypi", "requirements.txt", "a==1.0.0\nb @ https://me:secret@example.org/b.zip\n", "==1.0.0"),
        (
            "npm",
            "package.json",
            json.dumps({"dependencies": {"a": "1.0.0", "b": "https://me:secret@example.org"}}),
            "1.0.0",
        ),
    ],
)
def test_every_ecosystem_reads_a_manifest_into_one_shape(tmp_path, purl_type, name, text, pin):
    (path := tmp_path / name).write_text(text)
    ecosystem = ecosystem_of(purl_type)
    assert ecosystem.is_manifest(path)
    manifest = ecosystem.read_manifest(path, "https://index.example.org/")
    [problem] = manifest.problems
    assert manifest == Manifest([Wanted("a", pin)], [problem])
    assert problem.startswith(str(path))
    assert "secret" not in problem
