from hashlib import sha256

import pytest

from listwatch.diff.rows import differences, metadata_difference, pair_identical, pair_releases
from listwatch.ecosystems.difference import Predecessor
from listwatch.model.entry import Entry, file_entry

OLD, NEW = "pkg:pypi/demo@1.0.9", "pkg:pypi/demo@1.1.0"


def file(listing, path, content="x"):
    return file_entry(path, size=len(content), sha256=sha256(content.encode()).hexdigest(), listing=listing)


def needs(listing, requirement, project):
    return Entry("dependency", requirement, project, listing=listing)


def symbol(key, **attrs):
    return Entry("symbol", key, key.partition("(")[0], attrs={"type": "function", **attrs})


def rows(pairs, **options):
    return [(row.type, row.entry.key) for row in differences(pairs, **options)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Demo-1.0.9.dist-info/WHEEL", "demo-1.1.0.dist-info/WHEEL"),
        ("demo-1.0.9.data/scripts/run", "demo-1.1.0.data/scripts/run"),
        ("demo/_vendor/six-1.15.0.dist-info/WHEEL", "demo/_vendor/six-1.16.0.dist-info/WHEEL"),
        ("demo/_c.cpython-311-x86_64-linux-gnu.so", "demo/_c.cpython-313t-darwin.so"),
        ("demo/_c.cp311-win_amd64.pyd", "demo/_c.pyd"),
        ("demo/_c.pypy310-pp73-x86_64-linux-gnu.so", "demo/_c.abi3.so"),
        ("Demo.libs/libfoo-1a2b3c4d.so.3.1", "demo.libs/libfoo-99aabbcc-0352e75f.so.4.0.0"),
        ("demo.libs/libopenblasp-r0-0cf96a72.3.23.dev.so", "demo.libs/libopenblasp-r0-01191904.3.27.so"),
        (f"demo.libs/msvcp140-{'a1' * 16}.dll", f"demo.libs/msvcp140-{'b2' * 16}.dll"),
        ("demo/.dylibs/libz.1.3.dylib", "demo/.dylibs/libz.1.3.1.dylib"),
        (f"{'a1' * 10}__mypyc.cpython-311-darwin.so", f"{'b2' * 10}__mypyc.cpython-311-darwin.so"),
        ("demo-1.0.9-py3.9-nspkg.pth", "demo-1.1.0-py3.11-nspkg.pth"),
        ("dist/v1.0.9/demo-1_0_9.min.js", "dist/v1.1.0/demo-1_1_0.min.js"),
    ],
)
def test_versions_and_tags_in_names_are_no_difference(old, new):
    before = [file(OLD, old)]
    assert Predecessor(before).deltas([file(NEW, new)]) == ["same"]
    assert Predecessor(before).deltas([file(NEW, new, "y")]) == ["changed"]
    assert rows(pair_releases(before, [file(NEW, new)])) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("demo/libfoo.so", "demo/libfoo2.so"),
        ("demo/libfoo.so", "demo/libfoo-extra.so"),
        ("demo/a.cpython-311-darwin.so", "demo/b.cpython-311-darwin.so"),
        ("demo/api-1.0.9.1.json", "demo/api-1.1.0.1.json"),
        ("demo/a.py", "demo/a.so"),
    ],
)
def test_other_differences_in_names_count(old, new):
    assert Predecessor([file(OLD, old)]).deltas([file(NEW, new, "y")]) == ["new"]


@pytest.mark.parametrize("kept", ["libs/libz-11111111.so.1", "libs/libz-33333333.so.1"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_second_library_of_one_name_is_new(kept, step):
    predecessor = Predecessor([file(OLD, "libs/libz-11111111.so.1", "z" * 90)])
    entries = [file(NEW, "libs/libz-22222222.so.1", "stranger"), file(NEW, kept, "z" * 91)][::step]
    for _ in range(2):
        assert predecessor.deltas(entries)[::step] == ["new", "changed"]


def test_dependencies_compare_by_project():
    before = [needs(OLD, "idna>=2", "idna"), needs(OLD, "six", "six")]
    after = [
        needs(NEW, "idna>=3", "idna"),
        needs(NEW, "six", "six"),
        needs(NEW, 'six>=1.16; extra == "x"', "six"),
        needs(NEW, "left-pad", "left-pad"),
        Entry("release", NEW, "demo", listing=NEW),
    ]
    assert Predecessor(before).deltas(after) == ["changed", "same", "changed", "new", "changed"]


def test_a_hook_with_another_command_is_changed():
    old, new = (Entry("hook", "postinstall", "postinstall", attrs={"command": text}) for text in ("a", "b"))
    assert Predecessor([old]).deltas([new]) == ["changed"]


def test_a_move_does_not_hide_a_new_binary_or_start_up_file():
    before = [file(OLD, "a.txt", "1"), file(OLD, "b.txt", "2"), file(OLD, "c.py", "3"), file(OLD, "empty", "")]
    after = [file(NEW, "a.so", "1"), file(NEW, "b.pth", "2"), file(NEW, "sub/c.py", "3"), file(NEW, "void", "")]
    assert Predecessor(before).deltas(after) == ["new"] * 4
    assert [row for row in rows(pair_releases(before, after)) if row[0] != "removed"] == [
        ("added", "a.so"),
        ("added", "b.pth"),
        ("moved", "sub/c.py"),
        ("added", "void"),
    ]


def test_a_rounded_size_agrees_with_the_exact_one_that_it_stands_for():
    predecessor = Predecessor([file_entry("a.js", size=2048, size_slack=103)])
    assert predecessor.deltas([file_entry("a.js", size=2060)]) == ["same"]
    assert predecessor.deltas([file_entry("a.js", size=2400)]) == ["changed"]


def test_callers_count_only_when_asked_for():
    pairs = pair_identical([symbol("f()", referenced_by=["a"])], [symbol("f()", referenced_by=["b"])])
    assert rows(pairs) == []
    assert rows(pairs, callers=True) == [("changed", "f()")]


def test_only_a_names_sole_removed_and_added_overloads_are_one_change():
    before = [symbol("f(int)"), symbol("g(int)")]
    after = [symbol("f(long)"), symbol("g(long)"), symbol("g(char)")]
    assert rows(pair_identical(before, after)) == [
        ("changed", "f(long)"),
        ("added", "g(char)"),
        ("removed", "g(int)"),
        ("added", "g(long)"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "is_paired"),
    [
        ("dist/chunk-B7xQ2m9a.js", "dist/chunk-Dk41pZr0.js", True),
        ("dist/chunk-OHNMEPQA.mjs.map", "dist/chunk-WXYZABCD.mjs.map", True),
        ("dist/cli.d._51-VQ9z.d.ts", "dist/cli.d.wcp03c7-.d.ts", True),
        ("app/main.58ee6c5c0cfaec21e272.bundle.js", "app/main.e2663b1cf842947d1a59.bundle.js", True),
        ("static/4f9a01bc/main.js", "static/77d0e1aa/main.js", True),
        ("dist/chunk-B7xQ2m9a.js", "dist/other-Dk41pZr0.js", False),
        ("dist/chunk-B7xQ2m9a.js", "dist/chunk-Dk41pZr0.css", False),
        ("es/composeK.js", "es/whereAny.js", False),
        ("lib/index.internal.js", "lib/index.external.js", False),
        ("data/20250101.json", "data/20260101.json", False),
    ],
)
def test_files_are_paired_across_a_bundlers_hash(old, new, is_paired):
    before = [file(OLD, old)]
    assert Predecessor(before).deltas([file(NEW, new, "y")]) == ["changed" if is_paired else "new"]
    assert rows(pair_releases(before, [file(NEW, new)])) == [("moved", new)]


def test_of_several_chunks_the_stranger_is_the_one_left_over():
    before = [file(OLD, "chunk-B7xQ2m9a.js", "a" * 10), file(OLD, "chunk-Zz91kLp0.js", "b" * 500)]
    sizes = {"chunk-A1b2C3d4.js": 9000, "chunk-Dk41pZr0.js": 510, "chunk-q8W7e6R5.js": 12}
    found = differences(pair_releases(before, [file(NEW, name, "c" * size) for name, size in sizes.items()]))
    assert [row.before and row.before.size for row in found] == [None, 500, 10]


def test_record_has_no_row_but_a_delta():
    old, new = (file_entry(f"demo-{it.rpartition('@')[2]}.dist-info/RECORD", listing=it) for it in (OLD, NEW))
    assert (rows(pair_releases([old], [new])), Predecessor([old]).deltas([new])) == ([], ["changed"])


def test_metadata_that_differs_is_one_row():
    def release(listing, **attrs):
        return [Entry("release", listing, "demo", attrs={"metadata_version": "2.1", "version": listing} | attrs)]

    before = release(OLD, requires_python=">=3.8", license="MIT")
    after = release(NEW, requires_python=">=3.9", license="MIT", author="Kim", provenance=True)
    assert metadata_difference(before, after).fields == ("author", "requires_python")
    assert metadata_difference(before, release(NEW, requires_python=">=3.8", license="MIT")) is None
