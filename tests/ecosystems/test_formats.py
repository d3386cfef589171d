"""Lock files and SBOMs. Those in lock_files/ are as the real tools wrote them: see write.py there."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from listwatch.ecosystems.formats import read_file
from listwatch.extract.detection import keys_for_manifest
from tests.support.fuzz import mutations

FOLDER = Path(__file__).parent / "lock_files"
NPM = [
    *("npm/package-lock.json", "npm-1/package-lock.json", "npm/bom.json", "npm/app.spdx.json", "bun/bun.lock"),
    *("yarn-1/yarn.lock", "yarn-4/yarn.lock", *(f"pnpm-{it}/pnpm-lock.yaml" for it in (7, 8, 10))),
]
PYTHON = [
    *("uv/uv.lock", "uv/pylock.toml", "uv/requirements.txt", "uv/uv.cdx.json", "uv/bom.json"),
    *("poetry/poetry.lock", "pipenv/Pipfile.lock"),
]
REGISTRY = "http://127.0.0.1:48173"
KELP = (
    "sha512:5855660e6c6350574156be298ae2ca32de09b149fc17506fd1cd1e8f9b39e582"
    "196176a05fc68b89e9400a8194013ac78ea8155d125be45d53e80b74888d2be8"
)
REED = {
    "sha256:409b041b7b6b953ddef78a1eff5364cdd92bb4e895003e8c6f1572b5c8831ccd",
    "sha256:ee963a155d07fc4012b99ba6a35085cf921424c13625dbdd029db6346af27eec",
}


@pytest.fixture
def read(tmp_path):
    def read(name, text, purl_type=None):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text if isinstance(text, str) else json.dumps(text))
        return read_file(path, purl_type)

    return read


@pytest.mark.parametrize("name", NPM)
def test_every_npm_tool_gives_the_same_pins(name):
    manifest = read_file(FOLDER / name)
    wanted = ["@bog/moss 3.0.0-rc.1", "kelp 1.10.0", "reed 1.0.0", "reed 2.0.0", "sedge 3.0.0", "under_score 1.0.0"]
    assert sorted(map(" ".join, manifest.wanted)) == wanted
    assert (list(manifest.subjects.values()), len(manifest.problems), manifest.unread) == (["fern"], 1, {})
    pins = {pin.name: pin for pin in manifest.pins}
    assert pins["fern"].origin == f"{REGISTRY}/elsewhere/fern.tgz"
    [file] = pins["kelp"].files
    assert KELP in file.digests if "yarn-4" not in name else next(iter(file.digests)).startswith("yarn-10c0:713e")
    has_address = not name.startswith(("pnpm", "yarn-4"))
    assert file.url == (f"{REGISTRY}/registry/kelp/-/kelp-1.10.0.tgz" if has_address else None)
    is_sbom = name.endswith(("bom.json", "spdx.json"))
    assert [(pin.alias, pin.name) for pin in manifest.pins if pin.alias] == [("grass", "sedge")] * (not is_sbom)


@pytest.mark.parametrize("name", PYTHON)
def test_every_python_tool_gives_the_same_pins(name):
    manifest = read_file(FOLDER / name)
    assert (manifest.wanted, manifest.problems) == ([("reed", "==2.0.0"), ("sea-kelp", "==1.10")], [])
    reed = manifest.pins[0]
    assert (str(reed.purl), reed.digests) == ("pkg:pypi/reed@2.0.0", REED)
    has_addresses = name in ("uv/uv.lock", "uv/pylock.toml", "uv/uv.cdx.json")
    assert (f"{REGISTRY}/files/reed/reed-2.0.0.tar.gz" in [it.url for it in reed.files]) == has_addresses
    if name not in ("uv/requirements.txt", "uv/bom.json"):
        assert reed.index.rstrip("/") == f"{REGISTRY}/simple"


@pytest.mark.parametrize("name", NPM + PYTHON)
def test_a_file_is_known_by_its_text_and_add_takes_it(name, tmp_path):
    shutil.copytree((FOLDER / name).parent, tmp_path, dirs_exist_ok=True)
    (copy := tmp_path / "base").write_text((FOLDER / name).read_text(), "utf-16", newline="\r\n")
    assert read_file(copy).pins == read_file(FOLDER / name).pins
    assert (keys_for_manifest(FOLDER / name)["type"] == "pypi") == (name in PYTHON)


@pytest.mark.parametrize("name", NPM + PYTHON)
def test_a_damaged_file_gives_packages_or_a_problem(name, tmp_path):
    seed, path = int(hashlib.sha1(name.encode()).hexdigest()[:8], 16), tmp_path / Path(name).name
    for body in mutations((FOLDER / name).read_bytes(), seed, 60):
        path.write_bytes(body)
        manifest = read_file(path)
        assert manifest.wanted or manifest.problems
        assert all(str(pin.purl) for pin in manifest.pins)


@pytest.mark.parametrize(
    ("name", "text", "says"),
    [
        ("bun.lockb", "\0\1", "Bun's binary lock file"),
        ("old", "#!/usr/bin/env bun\nbun-lockfile-format-v0\n\2", "Bun's binary lock file"),
        ("Cargo.lock", '[[package]]\nname = "a"\nversion = "1.0.0"', "Cargo's lock file"),
        ("go.sum", "example.org/a v1 h1:x", "Go's lock file"),
        (
            "bom.xml",
            '<?xml version="1.0"?>\n<bom xmlns="http://cyclonedx.org/schema/bom/1.5"/>',
            "CycloneDX SBOM in XML",
        ),
        ("a.spdx", "SPDXVersion: SPDX-2.3\n", "tag-value"),
        ("a.json", '{"@context": "https://spdx.org/rdf/3.0.1/spdx-context.jsonld"}', "SPDX 3"),
        ("yarn.lock", '<<<<<<< HEAD\na@1:\n  version "1.0.0"\n', "merge conflict"),
    ],
)
def test_a_format_that_is_not_read_is_named(read, tmp_path, name, text, says):
    for purl_type in (None, "npm", "pypi"):
        manifest = read(name, text, purl_type)
        assert (manifest.wanted, says in manifest.problems[0]) == ([], True)


def test_a_file_of_the_other_ecosystem_names_the_type_that_reads_it():
    assert 'type "npm"' in read_file(FOLDER / "yarn-1/yarn.lock", "pypi").problems[0]
    assert 'type "pypi"' in read_file(FOLDER / "pipenv/Pipfile.lock", "npm").problems[0]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
PNPM = "lockfileVersion: '9.0'\n"


@pytest.mark.parametrize(
    ("name", "text", "says"),
    [
        ("pnpm-lock.yaml", PNPM + BOMB, "an alias stands for more"),
        ("yarn.lock", "__metadata:\n  version: 8\n" + BOMB, "an alias stands for more"),
        ("pnpm-lock.yaml", PNPM + "a: " + "[" * 40 + "]" * 40, "nested too deeply"),
        ("pnpm-lock.yaml", PNPM + "a: " + "[" * 100_000, "nest"),
        ("pnpm-lock.yaml", PNPM + "packages:\n  a@1.0.0: {}\n  a@1.0.0: {}\n", "repeated"),
        ("pnpm-lock.yaml", PNPM + "packages:\n  <<: {a@1.0.0: {}}\n", "merged"),
        ("pnpm-lock.yaml", PNPM + "a: !!python/object/apply:os.getpid []\nb: !!binary eA==", "has a tag"),
        ("pnpm-lock.yaml", "lockfileVersion: '12.0'\n", "format 5 to 9"),
        ("bun.lock", "[" * 100_000, "not a valid bun.lock"),
        ("Pipfile.lock", "[" * 100_000, "not valid JSON"),
        ("yarn.lock", 'a@1:\n  version "1.0.0"\n  resolved: "file:b.tgz"\n', "b.tgz"),
        ("yarn.lock", 'a@1:\n  version "1.0.0"\n  resolution "https://example.org/b.tgz"\n', "unknown field"),
        ("yarn.lock", 'a@1:\n  version "1.0.0"\n  "version" "2.0.0"\n', "line 3 repeats 'version'"),
        ("yarn.lock", 'a@1:\n  version "1.0.0" resolved "https://example.org/b.tgz"\n', "line 2 is neither"),
        ("yarn.lock", 'a@1:\n   version "1.0.0"\n', "line 2 is wrongly indented"),
        ("uv.lock", "a" + ".a" * 100_000 + " = 1", "over 32 parts"),
        ("yarn.lock", "no lock file", "not a valid yarn.lock"),
    ],
    ids=lambda it: it[-24:],
)
def test_what_could_exhaust_or_mislead_a_parser_is_refused(read, name, text, says):
    assert says in read(name, text).problems[0]


def test_a_mark_in_a_comment_does_not_choose_the_reader(read):
    assert read("requirements.txt", '# "lockfileVersion": 3\na==1\n').wanted == [("a", "==1")]


def test_berry_follows_a_patch_and_keeps_an_archives_address(read):
    manifest = read(
        "yarn.lock",
        """__metadata: {version: 6, cacheKey: 8}
"a@patch:a@^1#~builtin<compat/a>":
  resolution: "a@patch:a@npm%3A1.0.0#~builtin<compat/a>::version=1.0.0&hash=df0bf1"
"b@npm:2":
  resolution: "b@npm:2.0.0::__archiveUrl=https%3A%2F%2Fexample.org%2Fb%2F-%2Fb-2.0.0.tgz"
  checksum: ab
"c@github:u/c": {version: 1.0.0, resolution: "c@https://example.org/u/c.git#commit=abc"}
""",
    )
    assert manifest.wanted == [("a", "1.0.0"), ("b", "2.0.0")]
    assert manifest.pins[1].files[0][:2] == ({"yarn-8:ab"}, "https://example.org/b/-/b-2.0.0.tgz")
    assert manifest.pins[2].origin == "https://example.org/u/c.git#commit=abc"


def test_catalogs_are_followed_from_the_root_and_from_a_member(read, tmp_path):
    settings = "packages: ['libs/*', '!libs/old']\ncatalog: {a: &v ^1.10, b: *v}\ncatalogs: {next: {a: npm:z@2}}\n"
    (tmp_path / "pnpm-workspace.yaml").write_text(settings)
    read("libs/old/package.json", {"dependencies": {"old": "1"}})
    member = {"name": "m", "dependencies": {"a": "catalog:next", "b": "catalog:default", "c": "catalog:"}}
    assert read("libs/m/package.json", member).wanted == [("z", "2"), ("b", "^1.10")]
    manifest = read("package.json", {"dependencies": {"a": "catalog:", "m": "workspace:^"}})
    assert manifest.wanted == [("a", "^1.10"), ("z", "2"), ("b", "^1.10")]
    assert list(manifest.subjects.values()) == ["c"]


def test_bun_keeps_its_catalog_in_package_json(read):
    project = {"workspaces": {"packages": [], "catalog": {"a": "1.0.0"}}, "dependencies": {"a": "catalog:"}}
    assert read("package.json", project).wanted == [("a", "1.0.0")]


def test_a_mixed_sbom_gives_each_type_its_own(read):
    inner = {"type": "library", "name": "JSONStream", "purl": "pkg:npm/JSONStream@1.0.0"}
    components = [
        {"type": "library", "name": "A_b", "purl": "pkg:pypi/A_b@1.0", "components": [inner]},
        {"type": "library", "name": "c", "purl": "pkg:cargo/c@1.0.0"},
        {"type": "file", "name": "/etc/x"},
        {"type": "library", "name": "nameless"},
    ]
    document = {"bomFormat": "CycloneDX", "components": components}
    assert read("bom.json", document, "pypi").wanted == [("a-b", "==1.0")]
    manifest = read("bom.json", document, "npm")
    assert (manifest.wanted, list(manifest.subjects.values())) == ([("JSONStream", "1.0.0")], ["nameless"])
    assert [pin.type for pin in read("bom.json", document).pins] == ["pypi", "cargo", "npm"]


def test_pipfile_lock_has_categories_and_packages_from_elsewhere(read):
    packages = {"own": {"editable": True, "path": "."}, "b": {"git": "https://example.org/b.git", "ref": "abc"}}
    manifest = read("Pipfile.lock", {"_meta": {}, "default": packages, "docs": {"A.b": {"version": "==1.0"}}})
    assert manifest.wanted == [("a-b", "==1.0")]
    assert [pin.origin for pin in manifest.pins] == ["https://example.org/b.git abc", None]
