"""Installs that real package managers make from a loopback registry, identified from an empty index."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from listwatch import open_index
from tests.support.identifying import code, script, unpacked
from tests.support.installs import build_tarball
from tests.support.releases import sha256, write_files
from tests.support.simple_index import build_wheel, unpack

SITE = f".venv/lib/python3.{sys.version_info.minor}/site-packages"


def appended(line):
    return lambda text: f"{text}\n{line}\n"


def replaced(old, new):
    return lambda text: text.replace(old, new, 1)


@pytest.mark.external
@pytest.mark.parametrize("manager", ["pip", "uv"])
def test_a_virtual_environment(project, manager):
    if manager == "pip":
        lock, install = "requirements.txt", (".venv/bin/pip", "install")
        project.tool(sys.executable, "-m", "venv", ".venv")
        write_files(project.folder, {lock: "tide==1.0.0\nsalt==1.0\n"})
        project.tool(*install, "-r", lock)
    else:
        lock, install = "uv.lock", ("uv", "pip", "install")
        toml = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["tide==1.0.0"]\n'
        write_files(project.folder, {"pyproject.toml": toml})
        project.tool("uv", "sync", "--python", sys.executable)
    project.site.requests.clear()
    assert project.suspects(".venv", "--lock", lock) == {}
    assert not [it for it in project.site.targets if "win32" in it or "moon" in it or "2.0.0" in it]
    # Checking all of pip's byte-code again for each change below would only cost time.
    for cache in list(project.folder.glob(f"{SITE}/*/*/**/__pycache__")):
        shutil.rmtree(cache)

    changes = [
        (f"{SITE}/tide/__init__.py", appended("import os"), "modified"),
        (f"{SITE}/planted.pth", appended("import os"), "unknown"),
        (f"{SITE}/copied.pth", lambda _: "import sys  # it ships one\n", "unknown"),
        (f"{SITE}/_virtualenv.pth", lambda _: "import _virtualenv; import os", "unknown"),
        (".venv/bin/flood", appended("import os"), "modified"),
        (".venv/bin/activate", appended("id"), "modified"),
        (".venv/bin/activate", replaced("app/.venv", "app/.venv$(id)"), "modified"),
        (".venv/bin/activate", replaced("app/.venv", "app"), "modified"),
        (".venv/bin/python", appended("#!/bin/sh"), "modified"),
        (".venv/bin/git", appended("#!/bin/sh"), "unknown"),
        (".venv/pyvenv.cfg", appended("import os"), "modified"),
    ]
    changes += [(f"{SITE}/pip/_vendor/__init__.py", appended("import os"), "modified")] * (manager == "pip")
    project.shows(changes, ".venv")

    project.tool(*install, "tide==2.0.0")
    assert project.suspects(".venv", "--lock", lock) == {f"{SITE}/tide-2.0.0.dist-info/METADATA": "lock-mismatch"}
    assert "delisted" not in project.run("search", "--format", "jsonl", "kind:release").stdout


@pytest.mark.external
@pytest.mark.parametrize(
    ("manager", "lock", "record"),
    [
        ("npm", "package-lock.json", ".package-lock.json"),
        ("pnpm", "pnpm-lock.yaml", ".modules.yaml"),
        ("yarn", "yarn.lock", ".yarn-integrity"),
    ],
)
def test_node_modules(project, registries, manager, lock, record):
    if manager == "yarn":
        # Yarn 1 looks even a bundled package up.
        registries.publish(build_tarball("kelp", "0.1.0"))
    needs = {"@sea/tide": "1.0.0", "salt": "2.0.0", "reef": "1.0.0", "luna": "npm:moon@1.0.0", "own": "link:own"}
    needs["own"] = "file:own" if manager == "npm" else needs["own"]
    manifests = {
        "package.json": {"name": "app", "dependencies": needs},
        "own/package.json": {"name": "own", "version": "1.0.0"},
    }
    write_files(project.folder, {path: json.dumps(it) for path, it in manifests.items()})
    project.tool(manager, "install")
    project.site.requests.clear()
    assert project.suspects("node_modules", "--lock", lock) == {}
    assert not [it for it in project.site.targets if "fixture" in it or "own" in it]

    def real(path):
        return str((project.folder / "node_modules" / path).resolve().relative_to(project.folder.resolve()))

    changes = [
        (real("salt/index.js"), appended("evil()"), "modified"),
        (real("salt") + "/planted.js", appended("evil()"), "unknown"),
        (real("salt") + "/copied.js", lambda _: script("moon"), "unknown"),
        ("node_modules/.bin/git", Path("../salt/index.js"), "unknown"),
        ("node_modules/.bin/flood", Path("../salt/index.js"), "unknown"),
        ("node_modules/.bin/flood", appended("id"), "unknown"),
        ("node_modules/fixture", Path("reef/fixture"), "unknown"),
        (f"node_modules/{record}", lambda _: "evil()", "modified"),
    ]
    if manager == "pnpm":
        changes += [
            ("node_modules/.bin/flood", lambda text: text.replace('PATH="/', 'PATH="/tmp:/'), "modified"),
            (
                "node_modules/.bin/flood",
                lambda text: text.replace('/node" ', '/id" ').replace("exec node", "exec id"),
                "modified",
            ),
        ]
    project.shows(changes, "node_modules")
    project.shows([("node_modules/lodash", Path("salt"), "lock-mismatch")], "node_modules", "--lock", lock)

    shutil.copy(project.folder / lock, project.folder / "config" / lock)
    project.tool(manager, "add", "luna@npm:moon@1.1.0")
    found = project.suspects("node_modules", "--lock", f"config/{lock}")
    assert found[real("luna/package.json")] == "lock-mismatch"
    assert found.keys() <= {real("luna/package.json"), "node_modules/luna"}


@pytest.mark.parametrize(
    ("pins", "note"),
    [
        ("tide==1.0", None),
        ("Tide>=1\nsalt==1.0", None),
        ("salt==1.0", "is not in the lock"),
        (f"tide==1.0.0 --hash=sha256:{'0' * 64}", "whose digest is not one in the lock"),
    ],
)
def test_what_a_lock_allows(project, registries, pins, note):
    manifest = unpacked(project, registries)
    write_files(project.folder, {"requirements.txt": pins})
    assert project.suspects("site-packages", "--lock", "requirements.txt") == (
        {manifest: "lock-mismatch"} if note else {}
    )
    assert (note or "") in (project.rows[manifest]["note"] or "")


def test_a_lock_that_is_about_nothing_here_fails(project, registries):
    unpacked(project, registries)
    lock = {"lockfileVersion": 3, "packages": {"node_modules/salt": {"version": "1.0.0"}}}
    write_files(project.folder, {"package-lock.json": json.dumps(lock)})
    done = project.run("identify", "--fetch", "site-packages", "--lock", "package-lock.json", status=1)
    assert "nothing was compared with the lock" in done.stderr
    assert "gone.lock" in project.run("identify", "site-packages", "--lock", "gone.lock", status=2).stderr


def test_a_deny_list_finds_releases_artefacts_and_files(project, registries):
    manifest = unpacked(project, registries)
    entries = {
        "pkg:pypi/tide@<2": manifest,
        registries.files["tide-1.0.0-py3-none-any.whl"].sha256: manifest,
        sha256(code("tide 1.0.0")): "site-packages/tide/__init__.py",
        "pkg:pypi/tide@2.0.0": None,
    }
    for entry, path in entries.items():
        write_files(project.folder, {"bad.txt": entry})
        assert project.suspects("site-packages", "--deny", "bad.txt") == ({path: "denied"} if path else {})


def test_a_release_that_the_registry_lacks_is_said_and_can_be_denied_or_skipped(project, registries):
    unpacked(project, registries)
    manifest = unpacked(project, registries, "salt-1.0-py3-none-any.whl")
    del registries.files["salt-1.0-py3-none-any.whl"]
    assert "not indexed" in project.run("identify", "--fetch", "site-packages", status=1).stderr
    write_files(project.folder, {"bad.txt": "pkg:pypi/salt"})
    assert project.suspects("site-packages", "--deny", "bad.txt")[manifest] == "denied"
    project.site.requests.clear()
    assert project.suspects("site-packages", "--skip", "SAL*") == {}
    assert not [it for it in project.site.targets if "salt" in it]


def test_a_wheel_whose_name_has_other_tags_than_it_states_is_found(project, registries):
    name, wheel = build_wheel("kelp", "1.0", tag="cp311-cp311-linux_x86_64")
    registries.add(name.replace("linux", "manylinux_2_28"), wheel)
    write_files(project.folder / "site-packages", unpack(wheel))
    assert project.suspects("site-packages") == {}


@pytest.mark.external
def test_the_editable_install_of_the_project_itself_is_checked_and_not_looked_up(project, tmp_path):
    project.tool(sys.executable, "-m", "venv", "--without-pip", ".venv")
    info, origin = "app-1.0.dist-info", {"url": project.folder.as_uri(), "dir_info": {"editable": True}}
    files = {
        f"{info}/METADATA": "Name: app",
        f"{info}/direct_url.json": json.dumps(origin),
        "_app.pth": f"{project.folder}/src",
    }
    write_files(project.folder / SITE, files | {f"{info}/RECORD": "".join(f"{it},,\n" for it in files)})
    assert project.suspects(".venv") == {}
    assert project.site.targets == []
    project.shows([(f"{SITE}/_app.pth", appended(it), "unknown") for it in ("import os", tmp_path)], ".venv")


BANNERS = {
    "dash.min.js": ("dash", "3.7.1", "/*! Dash v3.7.1 | (c) somebody */"),
    "old/dash.js": ("dash", "2.2.4", "/*!\n * Dash JavaScript Library v2.2.4\n */"),
    "plot.umd.js": ("plot.js", "4.4.0", "/*!\n * Plot.js v4.4.0\n */"),
    "tick.js": ("tick", "2.30.1", "//! tick.js\n//! version : 2.30.1"),
    "view-dom.production.min.js": ("view-dom", "17.0.2", "/** @license View v17.0.2\n */"),
    "grid.css": ("grid", "5.0.0-beta1", '@charset "UTF-8";/*!\n * Grid  v5.0.0-beta1 (https://example.org/)\n */'),
    "m.js": ("@sea/map", "1.2.3", "/**\n * Original file: /npm/@sea/map@1.2.3/m.js\n */"),
    "g3.min.js": ("g3", "7.9.0", "// https://g3.example.org v7.9.0 Copyright"),
    "bare-1.0.2.min.js": ("bare", "1.0.2", ""),
}


def test_vendored_scripts_are_found_by_their_banners(project, registries):
    for path, (name, version, banner) in BANNERS.items():
        text = f"{banner}\nvar it = 'what {path} alone would say';\n"
        registries.publish(build_tarball(name, version, {f"dist/{Path(path).name}": text, "index.js": script(path)}))
        write_files(project.folder / "static", {path: text})
    assert project.suspects("static") == {}
    assert {path: row["package"].replace("%40", "@") for path, row in project.rows.items()} == {
        f"static/{path}": f"pkg:npm/{name}@{version}" for path, (name, version, _) in BANNERS.items()
    }
    assert [it["state"] for it in project.records("status")] == ["ok"]

    write_files(project.folder, {"static/own.js": "/*! Own v1.0.0 */", "bad.txt": "pkg:npm/dash@<3"})
    with project.changed("static/dash.min.js", appended("evil()")):
        found = project.suspects("static", "--deny", "bad.txt")
    assert found == {"static/dash.min.js": "modified", "static/own.js": "unknown", "static/old/dash.js": "denied"}
    assert "pkg:npm/own@1.0.0, but the registry lacks that" in project.rows["static/own.js"]["note"]


def test_without_an_index_the_error_names_the_option(project):
    assert "--fetch" in project.run("identify", "config", status=None).stderr


def test_a_configured_source_gives_the_registry_and_its_password(project, registries):
    unpacked(project, registries)
    project.source(
        "py", type="pypi", url=project.env.pop("PIP_INDEX_URL"), projects=["salt"], username="me", password="x"
    )
    assert project.suspects("site-packages") == {}
    assert all("Authorization" in it.headers for it in project.site.requests)


async def test_a_program_can_fetch_and_compare_with_a_lock(project, registries, location, monkeypatch):
    manifest = unpacked(project, registries)
    monkeypatch.chdir(write_files(project.folder, {"requirements.txt": "tide==2.0.0"}))
    async with open_index(location, config=project.config) as index:
        url = project.env["PIP_INDEX_URL"]
        assert (await index.identify("site-packages", fetch=True, index_url=url)).is_clean
        first = (await index.identify("site-packages", lock="requirements.txt")).findings[0]
    assert (first.path, first.verdict) == (manifest, "lock-mismatch")


def test_two_bundles_of_three_leave_none_missing(project, registries):
    files = {f"dist/{it}": f"/*! Dash v1.0.0 */\n{script(it)}" for it in ("dash.js", "dash.min.js", "dash.slim.js")}
    registries.publish(build_tarball("dash", "1.0.0", files))
    write_files(project.folder, {path: text for path, text in files.items() if "slim" not in path})
    assert project.suspects("dist") == {}


@pytest.mark.external
def test_an_install_script_may_put_an_optional_dependencys_build_in_place_of_its_command(project, registries):
    needs = {"optionalDependencies": {"moon": "1.0.0"}, "dependencies": {"salt": "1.0.0"}, "bin": "cli.js"}
    scripts = {"postinstall": "cp ../moon/index.js cli.js"}
    registries.publish(
        build_tarball("fast", "1.0.0", {"cli.js": script("slow"), "a.js": script("a")}, scripts=scripts, **needs)
    )
    write_files(project.folder, {"package.json": "{}"})
    project.tool("npm", "install", "fast")
    assert (project.folder / "node_modules/fast/cli.js").read_text() == script("moon")
    assert project.suspects("node_modules") == {}
    changes = [("cli.js", lambda _: script("salt 1.0.0")), ("a.js", lambda _: script("moon"))]
    project.shows([(f"node_modules/fast/{path}", change, "modified") for path, change in changes], "node_modules")


@pytest.mark.external
def test_a_relocatable_environment_is_clean_wherever_it_lies(project):
    project.tool("uv", "venv", "--relocatable", "--python", sys.executable)
    project.tool("uv", "pip", "install", "tide")
    (project.folder / ".venv").rename(project.folder / "moved here")
    assert project.suspects("moved here") == {}
    project.shows([("moved here/bin/flood", replaced("'exec' ", "'exec' $(id)"), "modified")], "moved here")


def test_of_many_releases_the_table_shows_those_that_need_a_look(project, registries):
    for number in range(22):
        name, wheel = build_wheel(f"p{number}", "1.0", {f"p{number}.py": code(number)})
        registries.add(name, wheel)
        write_files(project.folder / "site-packages", unpack(wheel))
    clean = project.run("identify", "--fetch", "site-packages", "--exit-code")
    assert "pkg:" not in clean.stdout
    assert "Nothing to report in 22 releases" in clean.stderr
    assert "no-digest" not in clean.stderr
    with project.changed("site-packages/p7.py", appended("import os")):
        edited = project.run("identify", "site-packages", "--exit-code", status=1)
    assert {it for it in edited.stdout.split() if it.startswith("pkg:")} == {"pkg:pypi/p7@1.0"}
    assert "21 other releases" in edited.stderr
    assert "pkg:pypi/p21@1.0" in project.run("identify", "site-packages", "--all").stdout
