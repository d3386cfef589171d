import pytest

from listwatch.model.entry import Change, Entry, dir_entry, file_entry
from listwatch.present.folding import MOST_NAMED, fold_changes

OLD, NEW = (f"pkg:pypi/requests@{it}?file_name=requests-{it}-py3-none-any.whl" for it in ("2.32.3", "2.32.4"))


def texts(changes):
    for number, change in enumerate(changes, 1):
        change.id = number
    lines = fold_changes(changes, {("", NEW): OLD})
    assert sum(line.count for line in lines) == len(changes)
    return [line.text for line in lines]


def files(count, prefix, change_type="added", listing="", **flags):
    return [Change(change_type, file_entry(f"{prefix}{n}", listing=listing), **flags) for n in range(count)]


def released(listing, **flags):
    return Change("added", Entry("release", listing, "requests", listing=listing), **flags)


def test_a_new_release_is_one_line_whatever_its_artefacts():
    changes = [released(NEW, delta="changed"), released("pkg:pypi/requests@2.32.4?file_name=requests-2.32.4.tar.gz")]
    for count, delta in ((6, "changed"), (1, "new"), (30, "same")):
        changes += files(count, delta, listing=NEW, delta=delta)
    assert texts(changes) == ["requests 2.32.3 → 2.32.4: 6 changed, 1 new"]


def test_a_release_line_points_out_new_hooks_and_binaries():
    added = [file_entry("x.so", listing=NEW), Entry("hook", "a.pth", "a.pth", listing=NEW)]
    changes = [Change("added", entry, delta="new") for entry in added]
    assert texts(changes) == ["requests 2.32.3 → 2.32.4: 2 new (1 binary, 1 hook)"]


def test_a_release_with_nothing_to_compare_with_claims_no_deltas():
    listing = "pkg:npm/%40lit/x@1.0.0"
    assert texts([released(listing), *files(2, "f", listing=listing)]) == ["@lit/x 1.0.0: 2 files"]


def test_an_altered_artefact_is_one_line_that_names_its_first_files():
    changes = files(MOST_NAMED + 1, "f", listing=NEW, mutated=True)
    assert texts(changes) == ["requests 2.32.4 (requests-2.32.4-py3-none-any.whl): added f0, f1, f2 and 18 more"]


def test_only_a_large_baseline_is_folded():
    assert len(texts(files(MOST_NAMED, "f", baseline=True))) == MOST_NAMED
    assert texts(files(1000, "f", baseline=True)) == ["first look: 1,000 entries"]


@pytest.mark.parametrize("change_type", ["added", "removed"])
def test_a_large_directory_that_comes_or_goes_is_one_line(change_type):
    directories = [Change(change_type, dir_entry(path)) for path in ("pub/a/b", "pub/a")]
    changes = [*files(30, "pub/a/b/", change_type), *files(1, "pub/ab", change_type), *directories]
    assert texts(changes) == ["pub/a/: 30 files, 1 directory", "pub/ab0"]


def test_files_in_a_known_directory_keep_their_names_while_they_are_few():
    assert len(texts(files(MOST_NAMED, "pub/"))) == MOST_NAMED
    assert texts(files(30, "pub/")) == ["pub/: 30 files"]


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ({"size": 10, "size_exact": True}, {"size": 2048}, "size 10 B → 2.0 KB"),
        ({"size": 100_000}, {"size": 100_001}, "size 100,000 B → 100,001 B"),
        ({"sha256": "a" * 64}, {}, "sha256 aaaaaaaaaaaa → unknown"),
        ({"attrs": {"references": ["a", "b"]}}, {"attrs": {"references": ["b", "c"]}}, "references +c -a"),
        ({"attrs": {"brief": "x" * 99 + "a"}}, {"attrs": {"brief": "x" * 99}}, f"brief …{'x' * 20}a → …{'x' * 20}"),
    ],
)
def test_a_change_shows_old_beside_new(before, now, expected):
    assert texts([Change("changed", file_entry("f", **now), before)]) == [f"f: {expected}"]
