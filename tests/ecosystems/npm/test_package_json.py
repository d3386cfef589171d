"""Hooks, commands and dependencies from a release's package.json files and the registry's copy."""

import pytest

from listwatch.ecosystems.npm.package_json import installation, installed_fields

GYP = {"install": "node-gyp rebuild"}


def found(kind, own, paths=(), metadata=None, bundled=None):
    manifests = ({} if own is None else {"package.json": own}) | (bundled or {})
    entries = installation(manifests, paths, metadata and installed_fields("kelp", metadata))
    return {it.key: it.attrs for it in entries if it.kind == kind}


@pytest.mark.parametrize(
    ("own", "listed", "paths", "hooks"),
    [
        ({"install": "a", "test": "b"}, {"install": "a", "prepare": "c"}, [], {"install": {"script": "a"}}),
        ({"install": "a"}, {}, [], {"install": {"script": "a"}}),
        ({}, {"install": "a"}, [], {"install": {"script": "a", "registry_only": True}}),
        (
            {"install": "a"},
            {"install": "b"},
            [],
            {"install": {"script": "a"}, "registry:install": {"script": "b", "registry_only": True}},
        ),
        ({"install": "./node_modules/.bin/a"}, {"install": "a"}, [], {"install": {"script": "./node_modules/.bin/a"}}),
        ({}, GYP, ["binding.gyp"], {"binding.gyp": {"file": "binding.gyp"}}),
        ({}, GYP, ["other.gyp", "lib/binding.gyp"], {"install": {"script": "node-gyp rebuild", "registry_only": True}}),
    ],
)
def test_the_scripts_of_the_tarball_and_of_the_metadata(own, listed, paths, hooks):
    assert found("hook", {"scripts": own}, paths, {"scripts": listed}) == hooks


def test_a_mirror_may_only_say_that_there_is_a_script():
    assert found("hook", None, metadata={"hasInstallScript": True}) == {"install": {}}
    assert found("hook", {}, metadata={"hasInstallScript": True}) == {}


def test_bundled_packages_at_any_depth():
    inner = "node_modules/a/node_modules/@s/b"
    bundled = {f"{inner}/package.json": {"name": "a lie", "scripts": {"postinstall": "x"}}}
    assert found("hook", {}, ["node_modules/a/binding.gyp", "node_modules/a/test/binding.gyp"], None, bundled) == {
        f"{inner}:postinstall": {"script": "x", "bundled": "@s/b"},
        "node_modules/a:binding.gyp": {"file": "node_modules/a/binding.gyp", "bundled": "a"},
    }


@pytest.mark.parametrize(
    ("manifest", "commands"),
    [
        ({"name": "@sea/kelp", "bin": "./cli.js"}, {"kelp": "cli.js"}),
        ({"bin": {"../../npm": "../x.js", "c:git": "a\\b", "..": "x", "n": 1}}, {"npm": "x.js", "git": "a/b"}),
        ({"bin": ["tools/node"]}, {"node": "tools/node"}),
        ({"directories": {"bin": "./tools/"}}, {"node": "tools/node", "pip": "tools/sub/pip"}),
        ({"bin": "cli.js"}, {}),
        ({"bin": 7, "directories": []}, {}),
    ],
)
def test_commands_are_named_as_npm_links_them(manifest, commands):
    paths = ["tools/node", "tools/sub/pip", "tools/.hidden", "toolshed"]
    assert found("entry_point", manifest, paths) == {
        f"bin:{name}": {"group": "bin", "value": file} for name, file in commands.items()
    }


def test_dependencies_are_those_of_both():
    own = {"dependencies": {"a": "1"}, "bundledDependencies": True}
    assert found("dependency", own, metadata={"dependencies": {"a": "1", "b": "2"}}) == {
        "a@1": {"type": "runtime", "range": "1", "bundled": True},
        "b@2": {"type": "runtime", "range": "2"},
    }
