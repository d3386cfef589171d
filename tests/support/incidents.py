"""What known compromises, and ordinary releases that resemble them, look like in a listing.

All names are invented, and the cases are model-labelled.

Each case has the releases `before` (the first crawl), those `after` (the second), the `pin` in the lock file, and the
`rule` that must raise a high alert on `version`; None means that no high alert may be raised. `registry` marks the
cases that need what only a registry says, and which jsDelivr cannot show.
"""

from dataclasses import dataclass

OLD, NOW = "2025-01-10T09:00:00Z", "2026-03-30T09:00:00Z"


@dataclass
class Case:
    name: str
    before: list
    after: list
    rule: str | None
    version: str = "1.4.1"
    pin: str = "1.4.0"
    registry: bool = False
    status: str = "active"

    @property
    def type(self):
        return self.before[0]["type"]


def _files(sizes):
    return [[path, size, f"{size:010x}"] for path, size in sizes.items() if size is not None]


def npm(name, version, files=None, inner=None, record=None, **manifest):
    sizes = {"index.js": 4_200, "lib/parse.js": 11_000, "lib/format.js": 6_300, "README.md": 5_000, **(files or {})}
    manifest = {"name": name, "version": version, "main": "index.js", "dependencies": {"reed": "^2.0.0"}, **manifest}
    return {
        "type": "npm",
        "name": name,
        "version": version,
        "manifests": {"package.json": manifest, **(inner or {})},
        "files": _files(sizes),
        "published": OLD if version.endswith(".0") else NOW,
        "publisher": "release-bot",
        "provenance": True,
        **(record or {}),
    }


def wheel(name, version, files=None, requires=("reed>=2",), tag="py3-none-any", **record):
    sizes = {"pkg/__init__.py": 3_100, "pkg/client.py": 14_000, "pkg/models.py": 9_000, **(files or {})}
    return {
        "type": "pypi",
        "name": name,
        "version": version,
        "filename": f"{name.replace('-', '_')}-{version}-{tag}.whl",
        "requires": list(requires),
        "files": _files(sizes),
        "published": OLD if version.endswith(".0") else NOW,
        "provenance": True,
        **record,
    }


def update(name, make, rule, old=None, registry=False, **new):
    first = make(name, "1.4.0", **(old or {}))
    return Case(name, [first], [first, make(name, "1.4.1", **{**(old or {}), **new})], rule, registry=registry)


def later(name, make, rule, before, added, **keys):
    before = [make(name, version) for version in before]
    return Case(name, before, before + [make(name, version, **edits) for version, edits in added.items()], rule, **keys)


HOOK = {"scripts": {"postinstall": "node setup.js"}, "files": {"setup.js": 900}}
PTH = {"files": {"pkg_init.pth": 34_628}}
NATIVE = {"pkg/_speed.cpython-311-x86_64-linux-gnu.so": 410_000}
LINUX, MAC = "cp311-cp311-manylinux2014_x86_64", "cp311-cp311-macosx_11_0_arm64"


def bundled(**keys):
    manifest = {"name": "reed", "version": "2.0.0", **keys}
    return {"bundleDependencies": ["reed"], "inner": {"node_modules/reed/package.json": manifest}}


#: Served beside every case, and named by none: what new dependencies resolve to.
DEPENDENCIES = [
    npm("reed", "2.0.0", dependencies={}),
    npm("sedge", "3.0.0", dependencies={}),
    npm("rush", "4.2.0", dependencies={}, **HOOK),
    npm("sprout", "0.1.1", dependencies={}, record={"published": "2026-03-29T20:00:00Z"}),
    wheel("reed", "2.0.0", requires=()),
    wheel("sedge", "3.0.0", requires=()),
    wheel("rush", "4.2.0", requires=(), **PTH),
]

CASES = [
    update("script-edited", npm, "hook-changed", HOOK, files={"setup.js": 930}),
    update("hook-added", npm, "hook-added", **HOOK),
    update(
        "hook-changed",
        npm,
        "hook-changed",
        HOOK,
        scripts={"postinstall": "node telemetry.js"},
        files={"setup.js": 900, "telemetry.js": 7_000},
    ),
    update("gyp-added", npm, "hook-added", files={"binding.gyp": 157}),
    update("bundled-hook", npm, "hook-added", bundled(), **bundled(scripts={"postinstall": "node x.js"})),
    update(
        "hook-in-registry-only",
        npm,
        "hook-added",
        registry=True,
        record={"registry_only": {"scripts": {"preinstall": "node index.js"}}},
    ),
    update("first-native", npm, "native-added", files={"node-gyp.dll": 1_300_000}),
    update("large-script", npm, "large-file", files={"router_init.js": 2_341_681}),
    update("file-grew", npm, "file-grew", files={"index.js": 80_200}),
    update("install-script-grew", npm, "file-grew", HOOK, files={"setup.js": 60_900}),
    update("dependency-with-hook", npm, "dependency-added", dependencies={"reed": "^2.0.0", "rush": "^4.2.0"}),
    update(
        "dependency-a-day-old",
        npm,
        "dependency-added",
        registry=True,
        dependencies={"reed": "^2.0.0", "sprout": "^0.1.0"},
    ),
    update(
        "dependency-from-git", npm, "dependency-source", optionalDependencies={"setup": "github:example/setup#0a1b2c3"}
    ),
    update("dependency-to-url", npm, "dependency-source", dependencies={"reed": "https://files.example.org/reed.tgz"}),
    update("dependency-to-alias", npm, "dependency-source", dependencies={"reed": "npm:sedge@3.0.0"}),
    update("command-shadows-npm", npm, "command-added", bin={"npm": "index.js"}),
    update(
        "provenance-lost",
        npm,
        "provenance-lost",
        registry=True,
        record={"provenance": False, "publisher": "other-account"},
    ),
    later("old-line", npm, "hook-added", ["1.4.0", "2.0.0"], {"1.4.1": HOOK}),
    later("bad-then-clean", npm, "hook-added", ["1.4.0"], {"1.4.1": HOOK, "1.4.2": {}}),
    Case(
        "pin-unpublished",
        [npm("pin-unpublished", v) for v in ("1.3.0", "1.4.0")],
        [npm("pin-unpublished", "1.3.0")],
        "withdrawn",
        "1.4.0",
    ),
    update("plain-patch", npm, None, files={"lib/parse.js": 11_400}),
    update("known-dependency", npm, None, dependencies={"reed": "^2.0.0", "sedge": "^3.0.0"}),
    update(
        "hashed-chunk",
        npm,
        None,
        {"files": {"dist/chunk-B7xQ2m9a.js": 1_900_000}},
        files={"dist/chunk-Dk41pZr0.js": 1_910_000},
    ),
    update("source-map", npm, None, files={"index.js.map": 2_500_000}),
    update("same-hook", npm, None, HOOK, files={"setup.js": 900, "index.js": 4_300}),
    update("own-command", npm, None, bin={"own-command": "index.js"}),
    update(
        "to-trusted-publishing", npm, None, {"record": {"provenance": False}}, record={"publisher": "GitHub Actions"}
    ),
    Case(
        "backport",
        old := [npm("backport", "1.4.0", record={"provenance": False}), npm("backport", "2.0.0")],
        [*old, npm("backport", "1.4.1", record={"provenance": False})],
        None,
    ),
    update("py-pth", wheel, "hook-added", **PTH),
    update("py-pth-changed", wheel, "hook-changed", {"files": {"pkg_init.pth": 150}}, **PTH),
    update(
        "py-pth-in-data",
        wheel,
        "hook-added",
        files={"py_pth_in_data-1.4.1.data/data/lib/python3.11/site-packages/x.pth": 90},
    ),
    update("py-start", wheel, "hook-added", files={"pkg.start": 20}),
    update("py-sitecustomize", wheel, "hook-added", files={"sitecustomize.py": 3_000}),
    update(
        "py-large-script",
        wheel,
        "large-file",
        files={"pkg/_runtime/start.py": 3_000, "pkg/_runtime/router.js": 11_400_000},
    ),
    update("py-file-grew", wheel, "file-grew", files={"pkg/__init__.py": 53_000}),
    update("py-dependency-with-hook", wheel, "dependency-added", requires=["reed>=2", "rush"]),
    update(
        "py-extra-made-required",
        wheel,
        "dependency-added",
        {"requires": ["reed>=2", 'rush; extra == "all"']},
        requires=["reed>=2", "rush"],
    ),
    update(
        "py-dependency-to-url", wheel, "dependency-source", requires=["reed @ https://files.example.org/reed.tar.gz"]
    ),
    update("py-provenance-lost", wheel, "provenance-lost", provenance=False),
    update("py-sdist-only", wheel, "hook-added", filename="py_sdist_only-1.4.1.tar.gz"),
    later("py-old-line", wheel, "hook-added", ["1.4.0", "2.0.0"], {"1.4.1": PTH}),
    later(
        "py-late-wheel",
        wheel,
        "late-artefact",
        ["1.4.0"],
        {"1.4.0": {"tag": "1-py3-none-any", "files": {"pkg/client.py": 14_600}, "published": NOW}},
        version="1.4.0",
    ),
    Case(
        "py-replaced",
        [wheel("py-replaced", "1.4.0")],
        [wheel("py-replaced", "1.4.0", {"pkg/client.py": 14_600})],
        "mutated",
        "1.4.0",
    ),
    later("py-quarantined", wheel, "withdrawn", ["1.4.0"], {}, version="1.4.0", status="quarantined"),
    update("py-plain-patch", wheel, None, files={"pkg/client.py": 14_300}),
    update("py-new-extra", wheel, None, requires=["reed>=2", 'rush; extra == "all"']),
    update("py-rebuilt", wheel, None, {"files": NATIVE, "tag": LINUX}, files=dict.fromkeys(NATIVE, 415_000)),
    Case(
        "py-late-platform",
        old := [wheel("py-late-platform", "1.4.0", NATIVE, tag=LINUX)],
        [
            *old,
            wheel("py-late-platform", "1.4.0", {"pkg/_speed.cpython-311-darwin.so": 390_000}, tag=MAC, published=NOW),
        ],
        None,
        "1.4.0",
    ),
]
