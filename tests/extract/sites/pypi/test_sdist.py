"""The source archive of a version without a wheel is listed, and its build script is a hook."""

import bz2
import gzip
import hashlib
import io
import lzma
import zipfile

import pytest

from listwatch.extract.sites.pypi.sdist import Sdist
from tests.support.fuzz import mutations
from tests.support.server import Server
from tests.support.simple_index import SimpleIndex, build_sdist, build_wheel
from tests.support.tarballs import END, member, packed

SETUP = member("moon-1.0/setup.py", b"pass")


def read(data):
    sdist = Sdist()
    sdist.feed(data)
    sdist.finish()
    return sdist


def zipped(_):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("moon-1.0/", "")
        archive.writestr("moon-1.0/setup.py", "pass")
    return file.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, bytes, zipped])
def test_every_form_that_pip_takes_is_listed(pack):
    sdist = read(pack(SETUP + END))
    assert sdist.files == {"setup.py": (4, hashlib.sha256(b"pass").hexdigest())}
    assert (sdist.fault, sdist.ambiguities) == (None, [])


@pytest.mark.parametrize(
    "other",
    [
        member("moon-1.0/./setup.py", b"other"),
        member("moon-1.0/Setup.py", b"other"),
        member("moon-1.0/setup.py", kind="2", target="a.py"),
        member("setup.py", b"other"),
    ],
    ids=["twice", "another case", "a link", "outside the folder"],
)
def test_a_second_build_script_is_ambiguous(other):
    assert read(packed(SETUP, other)).ambiguities


@pytest.mark.parametrize(
    ("header", "fault"),
    [
        (member("P", kind="x", size=b"%011o" % 2**30), "a header of over a megabyte"),
        (member("moon-1.0/a", kind="Z", size=b"%011o" % 2**32), "holds more than 2.0 GB"),
    ],
    ids=["header", "member"],
)
def test_a_size_past_the_limits_is_refused(header, fault):
    assert fault in read(packed(SETUP, header)).fault


def test_a_damaged_archive_is_listed_or_has_a_fault():
    for pack in (gzip.compress, bytes, zipped):
        for data in mutations(pack(SETUP + END), seed=1, count=60):
            sdist = read(data)
            assert sdist.fault or all(len(digest) == 64 for _, digest in sdist.files.values())


def test_a_changed_build_script_raises_an_alert_and_a_later_wheel_no_mutation(cli):
    def rules():
        cli.run("crawl")
        alerts = cli.records("alerts")
        return sorted(reason["rule"] for alert in alerts for reason in alert["reasons"] if reason["level"] == "high")

    index = SimpleIndex()
    index.add(*build_sdist("moon", "1.0", {"setup.py": "pass"}))
    with Server(index) as site:
        cli.source("deps", type="pypi", url=f"{site.url}/simple/", projects=["moon"])
        assert rules() == []
        index.add(*build_sdist("moon", "1.1", {"setup.py": "pass", "moon.py": "x = 1"}))
        assert rules() == []
        project = '[build-system]\nrequires = ["reed @ https://example.org/reed.zip"]'
        index.add(*build_sdist("moon", "1.2", {"setup.py": "print()", "pyproject.toml": project}))
        assert rules() == ["dependency-source", "hook-changed"]
        assert "setup.py" in cli.run("diff", "pkg:pypi/moon@1.1", "pkg:pypi/moon@1.2", status=None).stdout
        index.add(*build_wheel("moon", "1.2", {"moon.py": ""}))
        index.add(*build_sdist("moon", "1.3", {"setup.py": "other"}))
        index.add(*build_wheel("moon", "1.3", {"moon.py": ""}))
        cli.run("crawl", "--full")
    assert cli.records("changes", "mutated:true") == []
    assert not [target for target in site.targets if "moon-1.3.tar.gz" in target]
