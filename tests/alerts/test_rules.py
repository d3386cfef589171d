from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from listwatch.alerts.facts import Lookup, Update
from listwatch.alerts.late_artefacts import late_artefact
from listwatch.alerts.rules import GROWTH, LARGE_FILE, YOUNG, apply_rules, dependency_added
from listwatch.ecosystems.python.precedence import displaces
from listwatch.model.alert import RULE_NAMES
from listwatch.model.entry import Entry, file_entry
from tests.support.alerts import as_release
from tests.support.incidents import HOOK, LINUX, NATIVE, PTH, npm, wheel

KB = 1024


def said(make, old, new, lookups=None, moment=None):
    update = Update(as_release(make("tide", "1.4.1", **new)), as_release(make("tide", "1.4.0", **old)))
    reasons = [*apply_rules(update), *dependency_added(update, lookups or defaultdict(Lookup), moment)]
    return [f"{it.level} {it.rule}: {it.text}" for it in reasons]


def files(**sizes):
    return {"files": {name.replace("_", "."): size for name, size in sizes.items()}}


def needs(**table):
    return {"dependencies": table}


@pytest.mark.parametrize(
    ("make", "old", "new", "expected"),
    [
        (npm, {}, HOOK, "high hook-added: it gained the install script postinstall: `node setup.js`"),
        (npm, HOOK, {}, None),
        (
            npm,
            {"scripts": {"postinstall": "node a.js"}},
            {"scripts": {"postinstall": "node b.js"}},
            "high hook-changed: postinstall changed from `node a.js` to `node b.js`",
        ),
        (wheel, PTH, PTH, None),
        (npm, files(a_js=4 * KB), files(a_js=80 * KB), "high file-grew: a.js grew from 4.0 KB to 80.0 KB"),
        (npm, files(a_js=0), files(a_js=30_000), "high file-grew: a.js grew from 0 B to 29.3 KB"),
        (npm, files(a_js=40 * KB), files(a_js=119 * KB), None),
        (npm, files(a_js=KB), files(a_js=29 * KB), None),
        (npm, files(a_d_ts=KB, a_json=KB), files(a_d_ts=90 * KB, a_json=900 * KB), None),
        (npm, files(a_js=KB, b_js=400 * KB), files(a_js=90 * KB), None),
        (
            npm,
            files(a_js_map=9000 * KB),
            files(b_js=500_000),
            "high large-file: b.js is a new script of 488.3 KB; the largest before had 10.7 KB",
        ),
        (npm, files(a_js=300 * KB), files(b_js=599 * KB), None),
        (
            npm,
            files(a_js=KB, b_js=60 * KB),
            files(a_js=90 * KB),
            "low file-grew: a.js grew from 1.0 KB to 90.0 KB, but most of that has left other scripts",
        ),
        (npm, files(a_js=KB, b_js=40 * KB), files(a_js=90 * KB), "high file-grew: a.js grew from 1.0 KB to 90.0 KB"),
        (
            npm,
            files(a_js=200 * KB, b_js=200 * KB, c_js=200 * KB),
            files(all_js=700 * KB),
            "low large-file: all.js is a new script of 700.0 KB; the largest before had 200.0 KB, "
            "but most of that has left other scripts",
        ),
        (npm, {}, files(a_wasm=KB), "high native-added: a.wasm (1.0 KB) is a binary, and the package had none"),
        (npm, files(a_node=KB), files(b_node=2 * KB), "low native-added: b.node (2.0 KB) is a further binary"),
        (npm, files(a_node=KB), files(b_node=KB), None),
        (npm, {}, {"files": {"bin/tide": 300}}, None),
        (
            npm,
            {},
            {"bin": {"Git": "a.js"}},
            "high command-added: it installs a new command `Git`, which shadows the usual one",
        ),
        (npm, {}, {"bin": "a.js"}, "low command-added: it installs a new command `tide`"),
        (
            wheel,
            {},
            {"files": {"tide-1.4.1.data/scripts/pip": 90}},
            "high command-added: it installs a new command `pip`, which shadows the usual one",
        ),
        (npm, needs(reed="^1"), needs(reed="^2"), None),
        (npm, needs(reed="a/b#1"), needs(reed="a/b#1"), None),
        (npm, needs(reed="npm:@a/b@1"), needs(reed="npm:@a/b@2"), None),
        (
            npm,
            needs(reed="a/b#1"),
            needs(reed="a/b#2"),
            "high dependency-source: the dependency reed comes from `a/b#2`, outside the registry, "
            "and came from `a/b#1`",
        ),
        (npm, {}, {"peerDependencies": {"x": "1"}, "peerDependenciesMeta": {"x": {"optional": True}}}, None),
    ],
)
def test_what_is_said_of_an_update(make, old, new, expected):
    assert said(make, old, new) == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("spec", "is_address"),
    [
        *((it, True) for it in ("github:a/b", "a/b#main", "git+ssh://h/a", "git@h.example:a/b", "HTTPS://h/a.tgz")),
        *((it, False) for it in ("^1.2", ">=1 <2 || 3", "latest", "*", "file:../a", "workspace:*", "./a/b")),
    ],
)
def test_which_specs_lie_outside_the_registry(spec, is_address):
    assert any("dependency-source" in it for it in said(npm, {}, needs(reed=spec))) == is_address


@pytest.mark.parametrize(
    ("marker", "is_required"),
    [
        ('extra == "all"', False),
        ('"all" == extra', False),
        ('(os_name == "nt" or os_name == "posix") and (extra == "a" or extra == "b")', False),
        ('python_version < "3.10"', True),
        ('extra == "all" or python_version >= "3.0"', True),
        ('extra != "slim"', True),
        ('extra == ""', True),
        ('platform_release == "extra == or"', True),
    ],
)
def test_an_extra_is_no_dependency(marker, is_required):
    assert bool(said(wheel, {}, {"requires": [f"rush; {marker}"]})) == is_required


@pytest.mark.parametrize(
    ("keys", "days", "expected"),
    [
        ({}, 15, "low dependency-added: it newly depends on rush ^4"),
        ({}, None, "low dependency-added: it newly depends on rush ^4"),
        (
            {},
            14,
            "high dependency-added: it newly depends on rush ^4, which was first published 14 days before this release",
        ),
        (
            HOOK,
            900,
            "high dependency-added: it newly depends on rush ^4, "
            "whose version 4.2.0 has the install script postinstall: `node setup.js`",
        ),
    ],
)
def test_a_new_dependency_is_judged_by_what_it_is(keys, days, expected):
    moment = datetime(2026, 3, 30, tzinfo=UTC)
    lookup = Lookup(as_release(npm("rush", "4.2.0", **keys)), days and moment - timedelta(days))
    assert said(npm, {}, needs(rush="^4"), lookups={("rush", "^4"): lookup}, moment=moment) == [expected]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"provenance": True}, {"provenance": False}, ["provenance-lost"]),
        ({"provenance": True}, {}, []),
        ({}, {"provenance": False}, []),
        ({"publisher": "a"}, {"publisher": "b"}, ["publisher-new"]),
        ({"publisher": "a"}, {"publisher": "earlier"}, []),
        ({"publisher": "a"}, {"publisher": "b", "trusted_publisher": True}, []),
        ({}, {"publisher": "b"}, []),
        ({}, {"verified": False}, ["mutated"]),
    ],
)
def test_what_a_registry_does_not_say_is_not_lost(old, new, expected):
    releases = as_release(npm("tide", "1.4.1"), **new), as_release(npm("tide", "1.4.0"), **old)
    assert [it.rule for it in apply_rules(Update(*releases, publishers=frozenset({"earlier"})))] == expected


def test_against_nothing_hooks_are_added_and_no_file_is_large():
    release = as_release(npm("tide", "1.0.0", scripts=HOOK["scripts"], files={"a.js": 9_000_000}, dependencies={}))
    assert [it.rule for it in apply_rules(Update(release, None))] == ["hook-added"]


def test_a_file_that_an_older_index_did_not_mark_as_a_hook_is_not_added():
    old, new = (wheel("tide", version, {"a.start": 20}) for version in ("1.0", "1.1"))
    hook = Entry("hook", "a.start", "a.start", size=20, sha256=f"{20:010x}".ljust(64, "0"))
    assert apply_rules(Update(as_release(new, hook), as_release(old))) == []


@pytest.mark.parametrize(
    ("late", "there", "expected"),
    [
        ("1-py3-none-any", "py3-none-any", True),
        ("1-py3-none-any", "2-py3-none-any", False),
        ("py311-none-any", "py2.py3-none-any", True),
        (LINUX, "py3-none-any", True),
        ("py3-none-any", LINUX, False),
        ("cp311-cp311-manylinux_2_28_x86_64", LINUX, True),
        ("cp311-cp311-manylinux1_x86_64", LINUX, False),
        ("cp311-cp311-manylinux2014_aarch64", LINUX, False),
        ("cp311-cp311-musllinux_1_2_x86_64", LINUX, False),
        ("cp312-cp312-manylinux2014_x86_64", LINUX, False),
        ("cp313-cp313t-win_amd64", "cp313-cp313-win_amd64", False),
        ("cp312-cp312-win_amd64", "cp38-abi3-win_amd64", True),
        ("cp37-cp37m-win_amd64", "cp38-abi3-win_amd64", False),
        ("cp311-cp311-macosx_11_0_arm64", "cp311-cp311-macosx_10_9_universal2", True),
    ],
)
def test_which_wheel_takes_the_place_of_which(late, there, expected):
    assert displaces(f"tide-1.0-{late}.whl", f"tide-1.0-{there}.whl") == expected


def test_a_late_wheel_with_the_same_contents_is_low():
    late, there = (as_release(wheel("tide", "1.0", NATIVE, tag=tag)) for tag in (f"1-{LINUX}", LINUX))
    assert late_artefact(late, [there]).level == "low"


def test_the_docs_show_every_rule_and_the_thresholds():
    text = (Path(__file__).parents[2] / "docs/release-watch.md").read_text("utf-8")
    assert [name for name in RULE_NAMES if f"\n| `{name}` |" not in text] == []
    assert all(it in text for it in (f"{LARGE_FILE // KB} KB", f"{GROWTH // KB} KB", f"{YOUNG.days} days"))


@pytest.mark.parametrize(
    ("command", "path", "is_run"),
    [
        ("node install.js", "install.js", True),
        ("node ./lib/install --quiet", "lib/install.js", True),
        ("node --no-warnings setup", "setup/index.js", True),
        ("node -e \"try{require('./postinstall')}catch(e){}\"", "postinstall.js", True),
        ("node .\\lib\\a.js||exit 0", "lib/a.js", True),
        ("sh 'my setup.sh'", "my setup.sh", True),
        ("npm install", "install.js", False),
        ("cat NOTICE.md", "NOTICE.md", False),
        ("node install.js", "lib/install.js", False),
    ],
)
def test_a_command_that_stays_while_its_script_is_replaced(command, path, is_run):
    old, new = ({"scripts": {"postinstall": command}, "files": {path: size}} for size in (20, 21))
    assert [it.partition(":")[0] for it in said(npm, old, new)] == (["high hook-changed"] if is_run else [])
    assert said(npm, old, old) == []


@pytest.mark.parametrize(
    ("before", "after", "is_changed"),
    [
        ({"sha1": "a" * 40}, {"sha1": "b" * 40}, True),
        ({"sha1": "a" * 40}, {"sha1": "a" * 40}, False),
        ({"sha256": "a" * 64}, {"sha1": "a" * 40}, True),
        ({}, {}, False),
    ],
)
def test_a_start_up_file_that_changes_at_equal_size(before, after, is_changed):
    def release(version, digests):
        hook = Entry("hook", "a.pth", "a.pth", size=20, attrs={"file": "a.pth"})
        return as_release(wheel("tide", version), hook, file_entry("a.pth", size=20, **digests))

    reasons = apply_rules(Update(release("1.1", after), release("1.0", before)))
    assert [it.rule for it in reasons] == (["hook-changed"] if is_changed else [])


@pytest.mark.parametrize(
    ("older", "newest", "level"),
    [
        (("a", 900), ("1.2.0", "c", 900), "low"),
        (("a", 900), ("1.10.0", "c", 902), "low"),
        (("a", 900), ("1.10.0", "c", 900), "high"),
        (("a", 900), ("1.2.0", "c", 901), "high"),
        (("a", 500), ("1.2.0", "c", 900), "high"),
        (("b", 900), ("1.2.0", "c", 900), "high"),
    ],
)
def test_a_script_is_low_only_if_its_version_explains_two_changes_in_a_row(older, newest, level):
    def release(version, mark, size=900):
        record = npm("tide", version, scripts=HOOK["scripts"])
        return as_release(record, file_entry("setup.js", size=size, sha256=mark * 64))

    update = Update(release(*newest), release("1.1.0", "b"), older=release("1.0.0", *older))
    assert [(it.rule, it.level) for it in apply_rules(update)] == [("hook-changed", level)]
