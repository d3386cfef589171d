"""Tarballs that installers would unpack differently, and shrinkwrap files within a release."""

import json

import pytest

from listwatch.ecosystems.npm.shrinkwrap import redirected_dependencies
from listwatch.extract.archive_files import tree_within_limits
from listwatch.model.page import Extraction
from tests.support.tarballs import END, listed, member, packed, pax

OWN, OTHER = member("package/package.json", b"{}"), b'{"scripts": {"postinstall": "x"}}'
SCRIPT = member("package/a.js", b"a")


def doubts(*members):
    tarball = listed(packed(OWN, SCRIPT, *members))
    return tarball.ambiguities.conclude(tarball.files)


AMBIGUOUS = {
    "a tab after a pax length": member("P", b"29\tpath=package/package.json\n", "x") + member("package/n", OTHER),
    "a signed pax size": member("P", b"11 size=+0\n", "x") + member("package/n", member("package/package.json", OTHER)),
    "a record within a value": pax(note="\n29 path=package/package.json") + member("package/n", OTHER),
    "another pax size": pax(size=0) + member("package/n", member("package/b.js", b"b")),
    "a global path": pax("g", path="package/package.json") + member("package/n", OTHER),
    "two names": pax(path="package/package.json") + member("L", b"package/n\0", "L") + member("n", OTHER),
    "twice": member("package/package.json", OTHER),
    "no folder": member("package.json", OTHER),
    "a backslash": member("package\\package.json", OTHER),
    "a dot first": member("./package/package.json", OTHER),
    "a step up": member("package/a/../package.json", OTHER),
    "another case": member("package/Package.JSON", OTHER),
    "a hard link": member("package/package.json", kind="1", target="package/a.js"),
    "a linked folder": member("package/d", kind="2", target=".") + member("package/d/package.json", OTHER),
    "a hidden build file": member("binding.gyp", b"{}"),
    "a hidden bundled package": member("package/x/../node_modules/b/package.json", OTHER),
    "another script": member("package/d/../a.js", b"other"),
    "a bad checksum": member("package/package.json", OTHER, checksum=1),
    "after the end": END + member("package/package.json", OTHER),
}
ORDINARY = {
    "a long name": pax(path="package/" + "é" * 90, size=1, mtime=1) + member("x", b"b"),
    "binary attributes": pax(**{"SCHILY.xattr.a": "\n\0size\n"}) + member("package/b.js", b"b"),
    "a commit's id": pax("g", comment="ab" * 20) + member("package/b.js", b"b"),
    "the same file twice": member("package/./a.js", b"a") + OWN,
    "names that differ in case": member("package/A.js", b"b"),
    "a link of its own": member("package/b.js", kind="2", target="a.js"),
    "a fixture": member("package/test/package.json", OTHER),
    "a folder": member("package/d/", kind="5") + member("package/d/a b.js", b"b"),
}


@pytest.mark.parametrize("shape", AMBIGUOUS)
def test_what_could_matter_is_ambiguous(shape):
    assert doubts(AMBIGUOUS[shape])


@pytest.mark.parametrize("shape", ORDINARY)
def test_what_packers_really_write_is_not(shape):
    assert doubts(ORDINARY[shape]) == []


def test_a_shrinkwrap_gives_what_it_takes_from_elsewhere():
    def locked(name, host, /, **fields):
        return {"version": "1.0.0", "resolved": f"https://{host}/{name}/-/{name}-1.0.0.tgz", **fields}

    packages = {
        "node_modules/kelp": locked("kelp", "registry.example.org"),
        "node_modules/reed": locked("reed", "ann:secret@other.example.org"),
        "node_modules/moss": locked("fern", "registry.example.org", name="fern"),
    }
    found = redirected_dependencies(json.dumps({"packages": packages}), lambda url: "//registry." in url)
    assert [(entry.name, entry.key) for entry in found] == [
        ("reed", "reed@https://***@other.example.org/reed/-/reed-1.0.0.tgz; shrinkwrap"),
        ("fern", "moss@npm:fern@1.0.0; shrinkwrap"),
    ]


def test_the_folders_that_paths_imply_are_limited():
    found = Extraction()
    files = {f"{number}/" + "directory-name-of-thirty-chars/" * 120 + "f": (0, "0" * 64) for number in range(8000)}
    assert (len(tree_within_limits(files, found)), found.complete) == (0, False)
    assert "the paths imply over" in found.problems[0]
