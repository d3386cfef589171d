"""`--patch`, against a loopback registry and with the real `git apply`."""

import io
import random
import subprocess
import tarfile
from pathlib import Path

import pytest

from listwatch import open_index
from listwatch.diff import patching
from listwatch.registry.sources import package_type
from tests.support.cli import Cli
from tests.support.installs import Registries, build_tarball, installer_environment
from tests.support.jsdelivr import Jsdelivr
from tests.support.releases import as_bytes, write_files
from tests.support.server import Server
from tests.support.simple_index import build_sdist, build_wheel, pack, unpack

CODE = "".join(f"line {number}\n" for number in range(100))
OLD = {
    "lib/core.js": CODE,
    "lib/gone.js": "goes\n",
    "lib/moves.js": "the same under another name\n",
    "lib/same.js": "stays\n",
    "docs/read me.txt": "one\r\ntwo\r\n",
    'docs/"quoted" é.txt': "no newline",
    "lib/emptied.js": "something\n",
    "lib/empty and gone": "",
}
NEW = {
    "lib/core.js": CODE.replace("line 3\n", "").replace("line 50\n", "line 50\n\tadded\n-- a/b\n"),
    "src/moved.js": OLD["lib/moves.js"],
    "lib/same.js": "stays\n",
    "docs/read me.txt": "one\r\nthree\r\n",
    'docs/"quoted" é.txt': "still no newline",
    "lib/emptied.js": "",
    "lib/new and empty": "",
    "setup.js": "console.log('it runs')\n",
}
PURLS = {kind: (f"pkg:{kind}/tide@1.0.0", f"pkg:{kind}/tide@1.1.0") for kind in ("npm", "pypi")}
HOOK = {"scripts": {"postinstall": "node setup.js"}}


@pytest.fixture
def registries():
    return Registries()


@pytest.fixture
def cli(registries, tmp_path, location):
    with Server(registries) as site:
        made = Cli(tmp_path / "app", location)
        made.site = site
        made.env = installer_environment(tmp_path / "home", site.url) | {
            "LISTWATCH_CONFIG": str(made.config),
            "LISTWATCH_DB": made.location,
        }
        yield made


def publish(registries, kind, version, files, **manifest):
    """Gives the files as they are unpacked."""
    if kind == "pypi":
        name, wheel = build_wheel("tide", version, files)
        registries.add(name, wheel)
        return unpack(wheel)
    registries.publish(tarball := build_tarball("tide", version, files, **manifest))
    with tarfile.open(fileobj=io.BytesIO(tarball)) as archive:
        return {it.name.removeprefix("package/"): archive.extractfile(it).read() for it in archive}


def watch(cli, kind, **keys):
    """Index both versions, and make sure that only the source knows where the registry is."""
    url = cli.env["npm_config_registry" if kind == "npm" else "PIP_INDEX_URL"]
    cli.source(
        "deps", type=kind, url=url, versions=2, **{"packages" if kind == "npm" else "projects": ["tide"]}, **keys
    )
    cli.run("crawl")
    cli.env |= dict.fromkeys(("npm_config_registry", "PIP_INDEX_URL"), "http://127.0.0.1:9/")
    cli.site.requests.clear()


def applied(folder, files, patch):
    write_files(folder, files)
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=folder, check=True)
    return {str(it.relative_to(folder)): it.read_bytes() for it in folder.rglob("*") if it.is_file()}


def patch_bytes(cli, *arguments):
    with cli.start("diff", *arguments, text=False) as process:
        return process.communicate()[0]


@pytest.mark.parametrize("kind", ["npm", "pypi"])
def test_the_patch_turns_the_older_release_into_the_newer_without_an_index(cli, registries, tmp_path, kind):
    old, new = publish(registries, kind, "1.0.0", OLD), publish(registries, kind, "1.1.0", NEW, **HOOK)
    assert applied(tmp_path / "tree", old, patch_bytes(cli, *PURLS[kind], "--patch")) == new
    assert "://" in cli.location or not Path(cli.location).exists()


def test_what_is_cut_or_spelled_out_is_set_aside_and_raw_has_it_all(cli, registries, tmp_path):
    odd = {"min.js": "a=1;" * 3000, "trick.js": "ok\n", "latin.txt": b"caf\xe9\n"}
    old = publish(registries, "npm", "1.0.0", odd | {"plain.js": "1\n"})
    changed = {path: as_bytes(text) + "\u202e\x1b[2Jevil()\n".encode() for path, text in odd.items()}
    new = publish(registries, "npm", "1.1.0", changed | {"plain.js": "2\n"})
    done = cli.run("diff", *PURLS["npm"], "--patch")
    assert "`git apply` passes over 3 files" in done.stderr
    readable = done.stdout
    assert "| +\\u202e\\x1b[2Jevil()" in readable
    assert readable.replace("\n", "").replace("\t", "").isprintable()
    assert applied(tmp_path / "some", old, readable.encode()) == new | {path: old[path] for path in odd}
    assert applied(tmp_path / "all", old, patch_bytes(cli, *PURLS["npm"], "--raw")) == new


def test_the_install_script_comes_first_even_if_it_was_there_before(cli, registries):
    files = {"a.js": "1\n", "tools/setup.js": "console.log('it runs')\n"}
    publish(registries, "npm", "1.0.0", files)
    publish(registries, "npm", "1.1.0", files | {"a.js": "2\n"}, scripts={"postinstall": "node tools/setup.js"})
    watch(cli, "npm")
    done = cli.run("diff", *PURLS["npm"], "--patch")
    first, _, shown = done.stdout.splitlines()[:3]
    assert first == "# tools/setup.js: runs at installation; named in an alert; unchanged, and shown whole"
    assert shown == "|  console.log('it runs')"
    assert "added install script postinstall: node tools/setup.js" in done.stderr


@pytest.mark.parametrize(
    ("narrowing", "paths"),
    [
        (["--patch", "setup.js"], ["setup.js"]),
        (["--path", "./docs/"], ['docs/"quoted" é.txt', "docs/read me.txt"]),
        (["--path", "*.txt", "--path", "core.js"], ['docs/"quoted" é.txt', "docs/read me.txt", "lib/core.js"]),
        (["--path", "nothing"], []),
    ],
)
def test_a_path_narrows_it(cli, registries, narrowing, paths):
    publish(registries, "npm", "1.0.0", OLD)
    publish(registries, "npm", "1.1.0", NEW)
    assert [it["path"] for it in cli.records("diff", *PURLS["npm"], *narrowing)] == paths


def test_only_the_members_that_differ_are_fetched_with_the_sources_credentials(cli, registries):
    ballast = {f"data/{number}": random.Random(number).randbytes(500_000) for number in range(4)}
    for version, text in (("1.0.0", "1\n"), ("1.1.0", "2\n")):
        native = {"fast.so": random.Random(text).randbytes(500_000)}
        publish(registries, "pypi", version, {"a.py": text} | ballast | native)
    watch(cli, "pypi", username="me", password="x")
    registries.sent = 0
    output = cli.run("diff", *PURLS["pypi"], "--patch").stdout
    assert "-1\n+2\n" in output
    assert "# fast.so: changed, 488.3 KB; binary" in output
    assert registries.sent < 200_000
    assert all("Authorization" in request.headers for request in cli.site.requests)
    registries.ranges = False
    assert cli.run("diff", *PURLS["pypi"], "--patch").stdout == output


@pytest.mark.parametrize("kind", ["npm", "pypi"])
def test_other_bytes_are_an_error_and_so_is_a_release_that_is_gone(cli, registries, kind):
    publish(registries, kind, "1.0.0", {"a.js": "old\n"})
    publish(registries, kind, "1.1.0", {"a.js": "new\n", "b.js": "added\n"})
    watch(cli, kind)
    registries.packages.get("tide", {}).pop("1.0.0", None)
    registries.files.pop("tide-1.0.0-py3-none-any.whl", None)
    done = cli.run("diff", *PURLS[kind], "--patch", status=1)
    assert "1.0.0" in done.stderr.splitlines()[-1]
    assert done.stderr.endswith("it is gone from the registry\n")
    assert "+added" in done.stdout
    publish(registries, kind, "1.1.0", {"a.js": "now\n", "b.js": "added\n"})
    done = cli.run("diff", *PURLS[kind], "--patch", status=1)
    assert "other bytes than those that were indexed" in done.stderr
    assert "now\n" not in done.stdout.replace("registry now", "")


def test_a_member_that_is_not_as_its_record_says_is_an_error(cli, registries):
    publish(registries, "pypi", "1.0.0", {"a.py": "old\n"})
    name, wheel = build_wheel("tide", "1.1.0", {"a.py": "new\n"})
    registries.add(name, pack(unpack(wheel) | {"a.py": "lie\n"}))
    done = cli.run("diff", *PURLS["pypi"], "--patch", status=1)
    assert "the bytes of a.py are not those that were indexed" in done.stderr
    assert "lie" not in done.stdout


def test_a_member_that_changed_under_the_same_digest_is_an_error(cli, registries):
    files = {"a.py": "old\n", "same.py": "stays\n"}
    publish(registries, "pypi", "1.0.0", files)
    name, wheel = build_wheel("tide", "1.1.0", files)
    registries.add(name, pack(unpack(wheel) | {"a.py": "lie\n"}))
    done = cli.run("diff", *PURLS["pypi"], "--patch", status=1)
    assert "the bytes of a.py changed, but the digest in RECORD did not" in done.stderr
    cli.run("diff", *PURLS["pypi"], "--patch", "METADATA")


def test_huge_files_and_those_past_the_limit_are_summarised(cli, registries, monkeypatch):
    monkeypatch.setattr(patching, "LARGEST_FILE", 1000)
    monkeypatch.setattr(patching, "MOST_BYTES", 1200)
    files = {"huge.js": "x" * 1001, "a.js": "a" * 700, "setup.js": "z" * 700, "logo.png": b"\0"}
    publish(registries, "npm", "1.1.0", files, **HOOK)
    notes = {it["path"]: it["notes"] for it in cli.records("diff", PURLS["npm"][1], "--patch")}
    assert (notes["setup.js"], notes["logo.png"]) == ([], ["added, 1 B; binary"])
    assert "so not read" in notes["huge.js"][0]
    assert "ask for it by its path" in notes["a.js"][0]


def test_sdists_are_compared_where_there_is_no_wheel(cli, registries):
    for version in ("1.0.0", "1.1.0"):
        registries.add(*build_sdist("tide", version, {"a.py": version, "setup.py": f"build({version!r})\n"}))
    assert cli.run("diff", *PURLS["pypi"], "--patch").stdout.startswith("# setup.py: runs at installation")
    for version in ("1.0.0", "1.1.0"):
        publish(registries, "pypi", version, {"built.py": version})
    assert "built.py" in cli.run("diff", *PURLS["pypi"]).stdout


def test_a_directory_is_compared_with_a_release(cli, registries):
    write_files(cli.folder / "copy", publish(registries, "npm", "1.0.0", OLD) | {"lib/same.js": "stays\nevil()\n"})
    assert cli.run("diff", PURLS["npm"][0], "copy", "--patch").stdout.endswith(" stays\n+evil()\n")


def test_a_version_that_is_not_indexed_is_asked_for_where_its_package_was(cli, registries):
    publish(registries, "npm", "1.0.0", OLD)
    watch(cli, "npm")
    publish(registries, "npm", "1.1.0", NEW)
    assert "setup.js" in cli.run("diff", *PURLS["npm"]).stdout
    (cli.config / "sources/deps.toml").unlink()
    assert "+console.log" in cli.run("diff", *PURLS["npm"], "--patch").stdout
    assert "does not have pkg:npm/tide@9.0.0" in cli.run("diff", "pkg:npm/tide@9.0.0", status=2).stderr
    assert "is a source" in cli.run("diff", "deps", "deps", "--patch", status=2).stderr


@pytest.mark.parametrize("kind", ["npm", "pypi"])
def test_a_private_name_stays_off_the_public_registry_after_its_source_is_edited(cli, registries, monkeypatch, kind):
    publish(registries, kind, "1.0.0", OLD)
    watch(cli, kind)
    with Server(Registries()) as public:
        monkeypatch.setattr(package_type(kind), "public_registry", lambda *_: f"{public.url}/")
        cli.source("deps", type=kind, url=f"{public.url}/", **{"packages" if kind == "npm" else "projects": ["reed"]})
        assert "may be private" in cli.run("diff", f"pkg:{kind}/tide@1.0.9", status=2).stderr
        assert "may be private" in cli.run("diff", PURLS[kind][0], "--patch", status=1).stderr
        assert public.requests == []
        cli.run("diff", f"pkg:{kind}/tide@1.0.9", "--registry", public.url, "--index-url", public.url, status=2)
        assert public.requests


def test_a_private_scope_stays_off_the_public_registry_after_its_source_is_deleted(cli, registries, monkeypatch):
    registries.publish(build_tarball("@acme/tide", "1.0.0", OLD))
    (others := Registries()).publish(build_tarball("reed", "1.0.0", OLD))
    with Server(others) as public:
        monkeypatch.setattr(package_type("npm"), "public_registry", lambda *_: f"{public.url}/npm/")
        scopes = f'scopes = {{ "@acme" = "{cli.site.url}/npm/" }}'
        source = cli.source("deps", scopes, type="npm", url=f"{public.url}/npm/", packages=["reed", "@acme/tide"])
        cli.run("crawl")
        source.unlink()
        cli.env = {name: value.replace(cli.site.url, public.url) for name, value in cli.env.items()}
        public.requests.clear()
        assert "may be private" in cli.run("diff", "@acme/tide@1.0.9", status=2).stderr
        assert public.requests == []


def test_identify_shows_edited_and_planted_files_and_its_reverse_restores_them(cli, registries):
    files = publish(registries, "pypi", "1.0.0", {"tide/core.py": CODE, "tide/more.py": CODE + "more\n"})
    changes = {"tide/core.py": CODE + "evil()\n", "planted.pth": "import os\n"}
    write_files(cli.folder / "site-packages", files | changes)
    output = cli.run("identify", "--fetch", "site-packages", "--patch").stdout
    assert "+evil()\n" in output
    assert "+import os\n" in output
    narrowed = cli.records("identify", "site-packages", "--path", "core.py")
    assert [it["path"] for it in narrowed if it["patch"]] == ["site-packages/tide/core.py"]
    subprocess.run(["git", "apply", "-R"], input=output.encode(), cwd=cli.folder, check=True)
    cli.run("identify", "site-packages", "--exit-code")


async def test_a_program_gets_the_same(cli, registries, location):
    files = publish(registries, "npm", "1.0.0", OLD)
    publish(registries, "npm", "1.1.0", NEW, **HOOK)
    registry = cli.env["npm_config_registry"]
    write_files(copy := cli.folder / "node_modules/tide", files | {"lib/same.js": "edited\n"})
    async with open_index(location, config=cli.config) as index:
        assert (await index.diff(*PURLS["npm"], registry=registry)).patch is None
        patch = (await index.diff(*PURLS["npm"], registry=registry, patch=True)).patch
        narrowed = (await index.diff(*PURLS["npm"], registry=registry, patch="setup.js")).patch
        [found] = (await index.identify(copy, fetch=True, registry=registry, patch=True)).patches
    assert (patch.files[0].path, patch.files[0].runs_at_install, patch.problems) == ("setup.js", True, [])
    assert narrowed.text == patch.files[0].text
    assert found.files[0].lines == ["@@ -1 +1 @@", "-stays", "+edited"]


def test_a_cdns_files_are_fetched_one_by_one(cli):
    cdn = Jsdelivr()
    for version in ("1.0.0", "1.1.0"):
        cdn.publish("npm/tide", version, {"a.js": f"{version}\n", "same.js": "stays\n"})
    with Server(cdn) as site:
        cli.source("cdn", type="jsdelivr", packages=["npm/tide"], versions=2, api_url=site.url, cdn_url=site.url)
        cli.run("crawl")
        site.requests.clear()
        assert "-1.0.0\n+1.1.0\n" in cli.run("diff", *PURLS["npm"], "--patch").stdout
        assert not [target for target in site.targets if "same.js" in target]
    assert cli.site.requests == []
