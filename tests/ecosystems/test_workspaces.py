"""A workspace's members are the project's own code. Any other folder is a package that cannot be judged."""

import json

import pytest

from listwatch.ecosystems.formats import read_file
from listwatch.ecosystems.manifest import Manifest

PNPM = "lockfileVersion: '9.0'\nimporters:\n  packages/wa: {}\n"
UV = 'version = 1\n[manifest]\nmembers = ["wa"]\n[[package]]\nname = "{}"\nversion = "1"\nsource = {{ {} }}\n'


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "project"
    (root / "packages/wa").mkdir(parents=True)
    (root / "packages/wa/package.json").write_text('{"name": "wa", "version": "1.2.0"}')
    (root / "package.json").write_text('{"name": "app", "version": "1.0.0", "workspaces": ["{packages,apps}/*"]}')
    return root


def pins(project, name, text):
    """By name, where each package comes from, if not from a registry."""
    (project / name).write_text(text if isinstance(text, str) else json.dumps(text))
    manifest = read_file(project / name, into=Manifest(admits=lambda path: path.resolve().is_relative_to(project)))
    assert [reason for reason in manifest.unread if "names no" not in reason] == []
    return {pin.alias or pin.name: pin.origin for pin in manifest.pins}


def npm_link(folder, *patterns):
    link = {"resolved": folder, "link": True}
    return {"lockfileVersion": 3, "packages": {"": {"workspaces": patterns}, "node_modules/wa": link}}


def pnpm_link(folder, specifier="workspace:*"):
    return f"{PNPM}  .:\n    dependencies:\n      wa: {{specifier: '{specifier}', version: 'link:{folder}'}}\n"


def pnpm_copy(folder):
    return f"{PNPM}packages:\n  wa@file:{folder}:\n    resolution: {{directory: {folder}, type: directory}}\n"


def berry(folder):
    return f'__metadata: {{version: 8}}\n"wa@workspace:*": {{version: 1.0.0, resolution: "wa@workspace:{folder}"}}\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("package-lock.json", npm_link("packages/wa", "{packages,apps}/*")),
        ("package-lock.json", npm_link("packages/wa", "./packages/**/*")),
        ("pnpm-lock.yaml", pnpm_link("packages/wa")),
        ("pnpm-lock.yaml", pnpm_link("packages/wa/dist", "^1.0.0")),
        ("pnpm-lock.yaml", pnpm_copy("packages/wa")),
        ("yarn.lock", 'wa@packages/wa:\n  version "workspace:packages/wa"\n  resolved "workspace:packages/wa"\n'),
        ("yarn.lock", '"wa@file:/home/a/packages/wa":\n  version "1.2.0"\n  resolved "file:packages/wa"\n'),
        ("yarn.lock", berry("packages/wa")),
        ("uv.lock", UV.format("wa", 'directory = "packages/wa"')),
        ("uv.lock", UV.format("wa", 'editable = "packages/wa"')),
        ("uv.lock", UV.format("app", 'editable = "."')),
    ],
)
def test_a_member_is_left_out(project, name, text):
    assert pins(project, name, text) == {}


@pytest.mark.parametrize(
    ("name", "text", "origin"),
    [
        ("package-lock.json", npm_link("packages/../../wa", "packages/*"), "file:packages/../../wa"),
        ("package-lock.json", npm_link("../wa", "../*"), "file:../wa"),
        ("package-lock.json", npm_link("packages/wa", "packages/*", "!packages/wa"), "file:packages/wa"),
        ("pnpm-lock.yaml", pnpm_link("../wa"), "link:../wa"),
        ("pnpm-lock.yaml", pnpm_link("vendor/wa", "link:vendor/wa"), "link:vendor/wa"),
        ("pnpm-lock.yaml", pnpm_copy("vendor/wa"), "file:vendor/wa"),
        ("yarn.lock", 'wa@^1:\n  version "1.2.0"\n  resolved "file:packages/wa.bin"\n', "file:packages/wa.bin"),
        ("yarn.lock", berry("../wa"), "workspace:../wa"),
        ("bun.lock", {"packages": {"wa": ["wa@workspace:../wa"]}}, "workspace:../wa"),
        ("uv.lock", UV.format("wa", 'editable = "../../vendor/wa"'), "../../vendor/wa"),
        ("uv.lock", UV.format("wa", 'editable = "vendor/wa"').replace('["wa"]', "[]"), "vendor/wa"),
    ],
)
def test_another_folder_is_no_member(project, name, text, origin):
    assert pins(project, name, text) == {"wa": origin}


def test_yarn_lock_with_bare_names_comments_and_windows_line_ends(project):
    entry = '{}: # pinned\r\n  version "1.0.0"\r\n  peerDependencies:\r\n    "@a/b" ">= 1"\r\n    c *\r\n\r\n'
    text = "".join(map(entry.format, ["kelp", '"@bog/moss", "moss@npm:@bog/moss@^1"', 'reed@1,"sedge@npm:reed@1"']))
    assert pins(project, "yarn.lock", text) == dict.fromkeys(["kelp", "@bog/moss", "moss", "reed", "sedge"])


def test_a_shrinkwrap_beside_the_lock_is_read_too(project):
    def lock(name):
        return {"lockfileVersion": 3, "packages": {f"node_modules/{name}": {"version": "1.0.0"}}}

    (project / "npm-shrinkwrap.json").write_text(json.dumps(lock("reed")))
    assert pins(project, "package-lock.json", lock("kelp")) == {"kelp": None, "reed": None}
    (project / "npm-shrinkwrap.json").write_text("{")
    assert "installs from the npm-shrinkwrap.json beside it" in read_file(project / "package-lock.json").problems[0]


def bom(*purls, tool="syft"):
    components = [{"type": "library", "name": "", "purl": purl} for purl in purls]
    return {"bomFormat": "CycloneDX", "metadata": {"tools": {"components": [{"name": tool}]}}, "components": components}


def test_an_sbom_lists_the_projects_own_packages(project):
    (project / "pyproject.toml").write_text('[project]\nname = "My.App"\nversion = "2"\n')
    own = ["pkg:npm/app@1.0.0", "pkg:npm/wa@1.2.0", "pkg:npm/wa", "pkg:npm/packages/wa@1.2.0", "pkg:pypi/my-app@2"]
    assert pins(project, "bom.json", bom(*own, "pkg:npm/kelp@1.0.0")) == {"kelp": None}
    assert pins(project, "bom.json", bom("pkg:npm/wa@99.0.0")) == {"wa": None}
    assert pins(project, "bom.json", bom("pkg:npm/elsewhere@1.0.0", tool="pnpm")) == {}


@pytest.mark.parametrize(
    ("revision", "is_origin"), [("", False), ("%23packages/kelp", False), ("%23" + "ab" * 20, True), ("%40v1", True)]
)
def test_a_repository_in_a_purl_is_an_origin_only_with_a_revision(project, revision, is_origin):
    purl = f"pkg:npm/kelp@1.0.0?vcs_url=git%2Bssh%3A%2F%2Fgit%40git.example.org%2Fkelp.git{revision}"
    assert bool(pins(project, "bom.json", bom(purl))["kelp"]) == is_origin
