import base64
import hashlib
import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from listwatch.errors import UsageError
from listwatch.identify.findings import SUSPECT
from listwatch.identify.identify import identify_files
from listwatch.identify.inputs import gather
from listwatch.model.entry import Change, Entry, file_entry
from tests.support.index import record
from tests.support.releases import release_entries, sha256, wheel_files, write_files
from tests.support.simple_index import build_wheel

LICENCE = "Permission is hereby granted to do nearly anything.\n"


async def identify(database, targets=(), **options):
    return await identify_files(database, await gather(database, targets, **options))


def code(name):
    return f"def run():\n    return 'what {name} alone would say'\n"


def tide(version):
    files = {f"tide/{name}.py": code(name) for name in ("gauge", "moon", "surge", "units")}
    return files | {"tide/__init__.py": "", "tide/about.py": code(version)}


def npm(name, version, **files):
    manifest = json.dumps({"name": name, "version": version})
    return {"package.json": manifest, "index.js": code(name + version), "LICENSE": LICENCE, **files}


async def index_wheel(database, name, version, files, source="py", **details):
    listing, members = wheel_files(name, version, files, **details)
    await record(database, source, release_entries(listing, members))
    return members


@pytest.fixture
async def tides(database):
    return {version: await index_wheel(database, "tide", version, tide(version)) for version in ("1.0", "1.9", "1.10")}


@pytest.fixture
def site(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    monkeypatch.chdir(tmp_path / "site")
    return tmp_path / "site"


def suspect(result):
    return {it.path: it.verdict for it in result.findings if it.verdict in SUSPECT}


def finding(result, path):
    [found] = [it for it in result.findings if it.path == path]
    return found


def found_releases(result):
    return [(summary.package, summary.location) for summary in result.releases]


async def test_a_real_install_is_clean_until_a_file_or_a_launcher_is_edited(database, tmp_path, site):
    files = tide("2.0") | {
        "tide-2.0.data/scripts/ebb": "#!python\nprint('ebb and flow')\n",
        "tide-2.0.data/data/share/tide/ports.csv": "port,height\nBrest,7.1\n",
        "tide-2.0.data/purelib/tide_extra.py": code("extra"),
        "tide-2.0.data/headers/tide.h": "int tide_height(void);\n",
        f"tide/__pycache__/moon.{sys.implementation.cache_tag}.pyc": "left in the wheel by mistake",
    }
    entry_points = "[console_scripts]\nflood = tide.gauge:run\n"
    name, archive = build_wheel("tide", "2.0", files, entry_points=entry_points)
    listing, members = wheel_files("tide", "2.0", files, entry_points=entry_points)
    launcher = Entry(
        "entry_point", "console_scripts:flood", "flood", attrs={"value": "tide.gauge:run"}, listing=listing
    )
    await record(database, "py", [*release_entries(listing, members), launcher])
    await index_wheel(database, "tide", "2.1", tide("2.1"))
    (tmp_path / name).write_bytes(archive)
    pip = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", "install", "-q", "--no-index"]
    subprocess.run([*pip, "--target", site, tmp_path / name], check=True, capture_output=True)

    result = await identify(database, ["."])
    assert suspect(result) == {}
    assert found_releases(result) == [("pkg:pypi/tide@2.0", "./")]
    assert finding(result, "share/tide/ports.csv").verdict == "match"
    for path in ("bin/ebb", "bin/flood", "tide-2.0.dist-info/INSTALLER"):
        assert finding(result, path).verdict == "derived"

    for path in ("tide/moon.py", "bin/ebb", "bin/flood"):
        (site / path).write_text((site / path).read_text() + "import os\n")
    assert suspect(await identify(database, ["."])) == dict.fromkeys(
        ["tide/moon.py", "bin/ebb", "bin/flood"], "modified"
    )


async def test_edited_truncated_deleted_and_added_files_come_first(database, tides, site):
    write_files(site, tides["1.9"] | {"tide/moon.py": "edited", "tide/units.py": "", "tide/extra.py": "added"})
    (site / "tide/surge.py").unlink()
    result = await identify(database, ["."])
    assert [(it.path, it.verdict, it.package) for it in result.findings[:4]] == [
        ("tide/moon.py", "modified", "pkg:pypi/tide@1.9"),
        ("tide/units.py", "modified", "pkg:pypi/tide@1.9"),
        ("tide/surge.py", "missing", "pkg:pypi/tide@1.9"),
        ("tide/extra.py", "unknown", None),
    ]
    assert len(suspect(result)) == 4
    assert not result.is_clean


async def test_a_file_swapped_for_an_older_versions_is_modified(database, tides, site):
    write_files(site, tides["1.9"] | {"tide/about.py": code("1.0")})
    result = await identify(database, ["."])
    assert suspect(result) == {"tide/about.py": "modified"}
    assert "pkg:pypi/tide@1.0" in finding(result, "tide/about.py").note


async def test_versions_that_tie_are_listed_from_the_newest(database, tides, site):
    write_files(site, {"tide/moon.py": code("moon")})
    [found] = (await identify(database, ["tide/moon.py"])).findings
    assert found.candidates == ("pkg:pypi/tide@1.10", "pkg:pypi/tide@1.9", "pkg:pypi/tide@1.0")
    assert (found.verdict, found.package) == ("match", "pkg:pypi/tide@1.10")


async def test_a_renamed_vendored_copy_with_other_line_endings_is_placed_inside_its_release(database, tides, site):
    copy = {path.replace("tide/", "vendor/sea/"): text.replace("\n", "\r\n") for path, text in tide("1.0").items()}
    write_files(site, copy | {"vendor/sea/units.py": "edited"})
    result = await identify(database, ["."])
    [summary] = result.releases
    assert (summary.candidates, summary.location, summary.inside) == (("pkg:pypi/tide@1.0",), "vendor/sea/", "tide/")
    assert summary.verdicts == {"match-line-endings": 4, "empty": 1, "modified": 1}


async def test_a_vendored_subset_is_not_drowned_in_missing_files(database, site):
    files = npm("dash", "1.0.0", **{f"fp/{n}.js": code(n) for n in range(50)})
    await record(database, "js", release_entries("pkg:npm/dash@1.0.0", files))
    write_files(site, {f"lib/fp/{n}.js": code(n) for n in range(3)})
    result = await identify(database, ["."])
    assert suspect(result) == {}
    assert result.releases[0].left_out == 50


async def test_one_borrowed_file_does_not_make_its_neighbours_modified(database, site):
    await record(database, "js", release_entries("pkg:npm/dash@1.0.0", npm("dash", "1.0.0", **{"once.js": code("1")})))
    write_files(site, {"once.js": code("1"), "index.js": "mine", "LICENSE": "mine too"})
    assert suspect(await identify(database, ["."])) == {"index.js": "unknown", "LICENSE": "unknown"}


async def test_empty_files_and_licences_are_no_evidence(database, site):
    await record(database, "js", release_entries("pkg:npm/a@1.0.0", npm("a", "1.0.0", **{"empty.js": ""})))
    write_files(site, {"LICENSE": LICENCE, "empty.js": ""})
    result = await identify(database, ["."])
    assert [(it.verdict, it.package) for it in result.findings] == [("unknown", None), ("empty", None)]
    assert result.releases == []


async def test_nested_node_modules_hold_two_versions_of_one_package(database, site):
    for name, version, folder in [("ms", "2.0.0", "a/node_modules/ms"), ("ms", "3.0.0", "ms"), ("a", "1.0.0", "a")]:
        files = npm(name, version, **{"shared.js": code("shared")})
        files["package.json"] = json.dumps({"name": name, "version": version, "bin": "index.js"})
        await record(database, "js", release_entries(f"pkg:npm/{name}@{version}", files))
        write_files(site / "node_modules" / folder, files)
    write_files(site / "node_modules/@sea/salt", npm("@sea/salt", "0.1.0"))
    (site / "node_modules/.bin").mkdir()
    (site / "node_modules/.bin/a").symlink_to("../a/index.js")
    result = await identify(database, ["node_modules"])
    assert found_releases(result) == [
        ("pkg:npm/a@1.0.0", "node_modules/a/"),
        ("pkg:npm/ms@2.0.0", "node_modules/a/node_modules/ms/"),
        ("pkg:npm/ms@3.0.0", "node_modules/ms/"),
    ]
    assert {it.hint for it in result.findings if it.verdict == "unknown"} == {
        "listwatch identify --package pkg:npm/%40sea/salt@0.1.0 node_modules"
    }
    assert len(suspect(result)) == 3


async def test_two_projects_share_a_namespace_and_its_init_file(database, site):
    for name, count in (("big", 5), ("small", 1)):
        files = {f"ns/{name}/{n}.py": code(f"{name}{n}") for n in range(count)} | {"ns/__init__.py": code(name)}
        write_files(site, await index_wheel(database, name, "1.0", files))
    result = await identify(database, ["."])
    assert suspect(result) == {}
    assert finding(result, "ns/__init__.py").package == "pkg:pypi/small@1.0"


async def test_a_project_is_told_from_the_copy_that_another_vendors(database, tides, site):
    vendored = {f"tool/_vendor/{path}": text for path, text in tide("1.0").items()}
    write_files(site, await index_wheel(database, "tool", "1.0", vendored | {"tool/main.py": code("main")}))
    write_files(site, tide("1.0"))
    result = await identify(database, ["."])
    assert finding(result, "tide/moon.py").package == "pkg:pypi/tide@1.0"
    assert finding(result, "tool/_vendor/tide/moon.py").package == "pkg:pypi/tool@1.0"
    assert suspect(result) == {}


async def test_an_unindexed_version_gets_a_hint_from_its_dist_info(database, tides, site):
    write_files(site / "site-packages", wheel_files("tide", "3.0", tide("3.0"))[1])
    result = await identify(database, ["site-packages/tide"])
    assert suspect(result) == {"site-packages/tide/about.py": "modified"}
    assert result.findings[0].hint == "listwatch identify --package pkg:pypi/tide@3.0 site-packages/tide"


async def test_a_manifest_cannot_put_words_into_a_hint(database, site):
    write_files(site, {"package.json": json.dumps({"name": "a; touch b", "version": "1.0.0"}), "x/package.json": "["})
    assert [it.hint for it in (await identify(database, ["."])).findings] == [None, None]


async def test_bytecode_belongs_to_a_release_only_by_a_source_of_it(database, tides, site):
    caches = [f"tide/__pycache__/{name}.cpython-311.opt-1.pyc" for name in ("moon", "implant")]
    write_files(site, tides["1.0"] | dict.fromkeys(caches, "bytecode"))
    result = await identify(database, ["."])
    assert [finding(result, path).verdict for path in caches] == ["unverified", "unknown"]


async def test_links_pipes_and_odd_names_are_reported_and_never_hang(database, tides, site, tmp_path):
    write_files(site, tides["1.0"] | {os.fsdecode(b"caf\xe9.txt"): "latin"})
    (site / "loop").symlink_to(".")
    (site / "dangling").symlink_to("nowhere")
    (site / "outside").symlink_to(tmp_path)
    (site / "tide/moon.py").unlink()
    os.mkfifo(site / "tide/moon.py")
    assert suspect(await identify(database, ["."])) == {
        **dict.fromkeys(["caf\\xe9.txt", "dangling", "outside"], "unknown"),
        "tide/moon.py": "modified",
    }


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads everything")
async def test_what_cannot_be_read_is_a_problem_and_not_missing(database, tides, site):
    write_files(site, tides["1.0"])
    (site / "tide").chmod(0)
    result = await identify(database, ["."])
    (site / "tide").chmod(0o700)
    assert suspect(result) == {}
    assert result.problems == ["cannot read tide: Permission denied"]


async def test_digests_are_read_in_any_usual_spelling(database, tides):
    digest = sha256(code("1.9"))
    spellings = [digest.upper(), f"sha256:{digest}", base64.b64encode(bytes.fromhex(digest)).decode()]
    checksums = f"\ufeff{digest} *tide/about.py\r\n\r\nSHA256 (a b.py) = {digest}\n{digest}\n"
    result = await identify(database, spellings, checksums=checksums)
    assert [(it.verdict, it.package) for it in result.findings] == [("match", "pkg:pypi/tide@1.9")] * 6
    with pytest.raises(UsageError, match="line 2"):
        await identify(database, checksums=f"{digest}\n{digest[:-1]}  cut.py")


@pytest.mark.parametrize(
    ("line", "paths"),
    [
        ("{0}  node_modules/lodash/LICENSE", ["node_modules/lodash/LICENSE"]),
        ("{0} node_modules/lodash/LICENSE", ["node_modules/lodash/LICENSE"]),
        ("{0}  node_modules/regenerator-runtime/bin/runner", ["node_modules/regenerator-runtime/bin/runner"]),
        ("{0}  " + "b" * 40, ["b" * 40]),
        ("{0} {0}", [None] * 2),
        ("{0},  {0}", [None] * 2),
        ("{0} sha256:{0}", [None] * 2),
        ("{0}  {0}  {0}", [None] * 3),
        (r"\{0}  a\nb\\n\r.py", ["a\nb\\n\r.py"]),
        (r"\SHA256 (a\nb) = {0}", ["a\nb"]),
        (r"{0}  lib\new.py", [r"lib\new.py"]),
        ("{0}  a \r\n{0}  b\n{0} * c.py", [" c.py", "a ", "b"]),
        ("{0}  a   \n{0}  b.py ", ["a", "b.py"]),
        ("{0}  ", [None]),
    ],
)
async def test_the_path_in_a_line_of_checksums_is_read_as_it_was_meant(database, line, paths):
    result = await identify(database, checksums=line.format(digest := sha256("a")))
    assert [(it.path, it.sha256) for it in result.findings] == [(path, digest) for path in paths]


async def test_a_modified_file_is_placed_by_a_windows_path_that_sha256sum_escaped(database, tides):
    files = tides["1.0"] | {"tide/moon.py": code("edited")}
    lines = ["\\" + f"{sha256(text)} *lib/{path}".replace("/", r"\\") for path, text in files.items()]
    assert suspect(await identify(database, checksums="\n".join(lines))) == {r"lib\tide\moon.py": "modified"}


async def test_an_artefact_and_a_sha1_are_found_in_a_delisted_release(database):
    release, file = release_entries("pkg:npm/gone@1.0.0", {"a.js": code("a")})
    release.sha256, file.sha1 = sha256("tarball"), hashlib.sha1(b"a").hexdigest()
    await record(database, "js", [release, file])
    await record(database, "js", [Change("removed", release)])
    result = await identify(database, [release.sha256, file.sha1])
    assert [(it.verdict, it.package) for it in result.findings] == [("match", "pkg:npm/gone@1.0.0")] * 2


async def test_sources_that_disagree_are_reported(database, tides, site):
    await index_wheel(database, "tide", "1.0", tide("1.0") | {"tide/moon.py": code("mirror")}, source="mirror")
    result = await identify(database, [write_files(site, tides["1.0"])])
    assert suspect(result) == {}
    [line] = result.disagreements
    assert all(word in line for word in ("tide/moon.py", "mirror", sha256(code("mirror")), sha256(code("moon"))))
    assert not result.is_clean


async def test_a_release_without_digests_is_compared_by_rounded_size(database, site):
    files = npm("a", "1.0.0", **{"big.js": "x" * 2050, "grown.js": "x" * 2050})
    entries = [replace(it, sha256=None) for it in release_entries("pkg:npm/a@1.0.0", files)]
    await record(database, "cdn", [replace(it, size=2048, size_slack=11) if it.size == 2050 else it for it in entries])
    result = await identify(database, [write_files(site, files | {"grown.js": "x" * 3000})])
    assert result.releases[0].verdicts == {"no-digest": 4, "modified": 1}


async def test_indexed_files_lie_beside_each_other_only_on_one_host(database, tides):
    def hit(host, path, **known):
        return Entry("file", f"{host}/{path}", path.rpartition("/")[2], path, host=host, **known)

    cache = "srv/tide/__pycache__/surge.cpython-310.pyc"
    hits = [
        hit("a.example.org", "srv/tide/about.py", sha256=sha256(code("1.9"))),
        hit("a.example.org", "srv/tide/moon.py"),
        hit("a.example.org", cache, sha256=sha256("bytecode")),
        hit("b.example.org", cache, sha256=sha256("bytecode")),
        hit("b.example.org", "app/_internal/torch/testing/_internal/a.py", sha256=sha256("torch")),
    ]
    await record(database, "hits", hits)
    result = await identify(database, query="source:hits")
    assert [(it.host[0], it.verdict, it.package or it.suggestion) for it in result.findings] == [
        ("a", "unverified", "pkg:pypi/tide@1.9"),
        ("b", "unknown", "pkg:pypi/torch"),
        ("b", "unknown", None),
        ("a", "no-digest", "pkg:pypi/tide@1.9"),
        ("a", "match", "pkg:pypi/tide@1.9"),
    ]


async def test_many_identical_files_of_one_name_are_all_placed(database, site):
    files = {f"{n}/index.d.ts": code("same") for n in range(40)}
    await record(database, "js", [*release_entries("pkg:npm/a@1.0.0", files), file_entry("x", listing="other")])
    result = await identify(database, [write_files(site, files)])
    assert [summary.verdicts for summary in result.releases] == [{"match": 40}]


async def test_local_paths_can_be_forbidden(database, site):
    with pytest.raises(UsageError, match="is not a SHA-256"):
        await identify(database, [str(site)], allow_local=False)


async def test_what_an_unindexed_project_vendors_with_patches_is_not_called_modified(database, tides, site):
    vendored = {f"tool/_vendor/{path}": text for path, text in tide("1.0").items() if "surge" not in path}
    write_files(site, wheel_files("tool", "1.0", vendored | {"tool/_vendor/tide/moon.py": "patched"})[1])
    result = await identify(database, ["."])
    assert set(suspect(result).values()) == {"unknown"}
    assert finding(result, "tool/_vendor/tide/moon.py").suggestion == "pkg:pypi/tool@1.0"
    assert finding(result, "tool/_vendor/tide/gauge.py").package == "pkg:pypi/tide@1.0"


async def test_an_applications_own_manifest_does_not_excuse_an_edit_to_what_it_vendors(database, site):
    files = {f"{name}.js": code(name) for name in "abc"}
    await record(database, "js", release_entries("pkg:npm/dash@1.0.0", files))
    write_files(write_files(site, npm("app", "1.0.0")) / "vendor", files | {"c.js": "edited"})
    assert suspect(await identify(database, ["."]))["vendor/c.js"] == "modified"


async def test_ignored_paths_are_left_out_whatever_their_verdict(database, tides, site):
    write_files(site, tides["1.0"] | {"bin/activate": "mine", "robin": "mine", "tide/a.log": "mine"})
    (site / "tide/moon.py").unlink()
    assert suspect(await identify(database, ["."], ignore=["bin/", "*.log", "tide/moon.py"])) == {"robin": "unknown"}


async def test_the_hint_for_many_named_files_names_their_directory(database, site):
    files = {f"node_modules/a/{n}.js": code(n) for n in range(20)}
    write_files(site, files)
    hints = {it.hint for it in (await identify(database, list(files))).findings}
    assert hints == {f"listwatch identify --package pkg:npm/a {site}/node_modules/a"}


async def test_what_a_terminal_shows_between_checksums_is_skipped_and_said(database, tides):
    pasted = f"me@box:~$ sha256sum *\nsha256sum: x: Is a directory\n{sha256(code('1.9'))}  about.py\n" + "$ \n" * 5
    result = await identify(database, checksums=pasted)
    assert result.is_clean
    assert "line 2" in result.notes[1]
    assert "Is a directory" in result.notes[1]
    assert result.notes[5:] == ["skipped: 2 more such lines"]


async def test_nothing_is_never_clean(database, tides, site):
    assert not (await identify(database, ["."])).is_clean
    assert not (await identify(database, query="host:nowhere.example.org")).is_clean
    assert not (await identify(database, [write_files(site, tides["1.0"])], checksums="\n")).is_clean


async def test_unedited_files_of_two_versions_in_one_folder_both_match(database, site):
    for version in ("1.0.0", "2.0.0"):
        files = {f"dist/{name}.js": code(name + version) for name in ("dash", "dash.min", "dash.slim", "dash.core")}
        await record(database, "js", release_entries(f"pkg:npm/dash@{version}", files))
    mixed = {"dash.js": code("dash2.0.0"), "dash.slim.js": code("dash.slim2.0.0"), "dash.min.js": code("dash.min1.0.0")}
    result = await identify(database, [write_files(site, mixed | {"dash.core.js": "edited"}).relative_to(site)])
    assert suspect(result) == {"dash.core.js": "modified"}
    assert finding(result, "dash.min.js").package == "pkg:npm/dash@1.0.0"
