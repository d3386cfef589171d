from dataclasses import replace
from datetime import timedelta

import pytest

from listwatch.errors import UsageError
from listwatch.model.entry import Change, Entry, file_entry
from listwatch.text.times import now, rfc3339, to_millis
from tests.support.diffing import diff
from tests.support.index import record
from tests.support.releases import release_entries, sha256, wheel_files, write_files

OLD = {"index.js": "one", "gone.js": "gone", "lib/kept.js": "kept", "a.js": "moves"}
NEW = {"index.js": "one and two", "come.js": "c", "lib/kept.js": "kept", "lib/a.js": "moves"}
ROWS = [("added", "come.js"), ("removed", "gone.js"), ("changed", "index.js"), ("moved", "lib/a.js")]
A, B = "pkg:npm/%40sea/tide@1.0.0", "pkg:npm/%40sea/tide@1.1.0"


def rows(result):
    return [(row.type, row.entry.key) for row in result.rows]


@pytest.fixture
async def releases(database):
    await record(database, "js", [*release_entries(A, OLD), *release_entries(B, NEW)])


async def test_two_releases_differ_by_files_and_size_even_once_delisted(database, releases):
    await record(database, "js", [Change("removed", release_entries(A, {})[0])])
    result = await diff(database, "pkg:npm/@sea/tide@1.0.0", B)
    assert rows(result) == ROWS
    assert (result.size_difference, result.size_exact, result.notes) == (5, True, [])
    moved = result.rows[-1].to_json()
    assert (moved["path"], moved["name"], moved["before"]["path"]) == ("lib/a.js", "a.js", "a.js")


@pytest.mark.parametrize("wrapper", ["", "package/"])
async def test_a_directory_stands_in_for_either_release(database, releases, tmp_path, wrapper):
    await record(database, "js", [Entry("dependency", "ms@2", "ms", listing=listing) for listing in (A, B)])
    old, new = (write_files(tmp_path / name / wrapper, files) for name, files in (("old", OLD), ("new", NEW)))
    assert rows(await diff(database, A, str(tmp_path / "new"))) == ROWS
    assert rows(await diff(database, tmp_path / "old", B)) == ROWS
    assert rows(await diff(database, old, new)) == ROWS


async def test_an_installed_package_is_compared_with_its_part_of_the_wheel(database, tmp_path):
    listing, files = wheel_files("tide", "1.0", {"tide/a.py": "a", "tide/b.py": "b"})
    await record(database, "py", release_entries(listing, files))
    write_files(tmp_path, files | {"tide/b.py": "edited", "tide/__pycache__/a.cpython-311.pyc": "x"})
    result = await diff(database, "pkg:pypi/Tide@1.0.0", tmp_path / "tide")
    assert rows(result) == [("changed", "tide/b.py")]
    assert "left out 1 cache file of compiled code" in result.notes


async def test_of_several_wheels_like_is_compared_with_like(database):
    for version, python in (("1.0", "cp311"), ("1.1", "cp312")):
        for platform in ("win_amd64", "manylinux2014_x86_64", "macosx_11_0_arm64"):
            wheel = wheel_files("tide", version, {platform: "x"}, tag=f"{python}-{python}-{platform}")
            await record(database, "py", release_entries(*wheel))
    sides = "pkg:pypi/tide@1.0", "pkg:pypi/tide@1.1"
    for platform, result in [
        ("manylinux", await diff(database, *sides)),
        ("win_amd64", await diff(database, *sides, wheel="win*64")),
        ("macosx", await diff(database, sides[0], wheel[0])),
    ]:
        assert platform in result.a
        assert platform in result.b
        assert {row.type for row in result.rows} == {"changed"}
    with pytest.raises(UsageError, match="cp311-win_amd64"):
        await diff(database, *sides, wheel="riscv")


async def test_rounded_sizes_weaken_the_comparison_until_a_source_has_digests(database):
    old, new = (release_entries(listing, {"a.js": letter * 2050}) for listing, letter in ((A, "x"), (B, "y")))
    await record(database, "api", old)
    await record(database, "cdn", [new[0], replace(new[1], sha256=None, size=2048, size_slack=11)])
    result = await diff(database, A, B)
    assert (rows(result), len(result.notes)) == ([], 1)
    assert "weaker" in result.notes[0]
    await record(database, "api", new)
    result = await diff(database, A, B)
    assert (rows(result), result.notes) == ([("changed", "a.js")], [])


async def test_sources_that_disagree_on_a_release_are_reported(database, releases):
    await record(database, "mirror", release_entries(B, NEW | {"lib/kept.js": "evil"}))
    [note] = (await diff(database, A, B)).notes
    assert note.startswith(f"sources disagree on lib/kept.js in {B}")


async def test_a_source_is_compared_with_itself_as_it_was(database):
    days = [now() - timedelta(days=age) for age in (9, 6, 3)]
    kept, touched, gone, back = (file_entry(path, size=1, modified=days[0]) for path in ("a", "b", "t-1.0.so", "d"))
    await record(database, "pub", [kept, touched, gone, back], days[0])
    later = [Change("changed", replace(touched, modified=days[1])), Change("removed", gone), Change("removed", back)]
    await record(database, "pub", [*later, file_entry("t-1.1.so", size=5)], days[1])
    await record(database, "pub", [back], days[2])
    result = await diff(database, "pub@8d", "pub")
    assert rows(result) == [("changed", "b"), ("removed", "t-1.0.so"), ("added", "t-1.1.so")]
    assert result.size_difference == 4
    assert rows(await diff(database, "pub", f"pub@{rfc3339(days[1])}")) == [("removed", "d")]
    with pytest.raises(UsageError, match="first crawled"):
        await diff(database, "pub@10d", "pub")
    async with database.write() as transaction:
        transaction.execute("UPDATE counter SET value = ? WHERE name = 'history_start'", to_millis(days[1]))
    with pytest.raises(UsageError, match="pruned"):
        await diff(database, "pub@8d", "pub")


async def test_two_mirrors_differ_by_contents_and_not_by_time(database):
    await record(database, "here", [file_entry("a", size=1, modified=now() - timedelta(1)), file_entry("b", size=1)])
    await record(database, "there", [file_entry("a", size=1, modified=now()), file_entry("b", size=2)])
    assert rows(await diff(database, "here", "there")) == [("changed", "b")]


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ("pkg:npm/@sea/tide@9.0.0", r"(?s)not in the index.*tide@1\.1\.0"),
        ("pkg:npm/@sea/tide", "needs a version"),
        ("pkg:npm/\udcff\0@1", "not in the index"),
        ("pkg:", "not a package URL"),
        ("jss", "did you mean js"),
        ("js@soon", "not a time"),
        ("js", "several listings"),
        (".", "not a purl or a crawled source"),
    ],
)
async def test_a_bad_side_is_explained(database, releases, side, message):
    with pytest.raises(UsageError, match=message):
        await diff(database, A, side, allow_local=False)


async def test_sources_that_disagree_on_an_artefact_are_reported(database):
    for source in ("index", "mirror"):
        release, file = release_entries(B, {"a.js": "same"})
        await record(database, source, [replace(release, sha256=sha256(source)), file])
    assert f"sources disagree on the artefact in {B}" in (await diff(database, B, B)).notes[0]


async def test_a_file_does_not_move_between_the_releases_of_two_sources(database):
    for source, listing in (("here", A), ("there", B)):
        await record(database, source, [*release_entries(listing, OLD), *release_entries("pkg:npm/x@1.0.0", {})])
    assert {row.type for row in (await diff(database, "here", "there")).rows} == {"added", "removed"}
