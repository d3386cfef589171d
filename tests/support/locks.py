"""Lock files of each format for releases that a PackageSite serves, laid out as the real tools write them."""

import hashlib
import json

from tests.support.package_site import archive, integrity


def sha256(release):
    return hashlib.sha256(archive(release)).hexdigest()


def _package_lock(site, releases):
    packages = {
        f"node_modules/{it['name']}": {
            "version": it["version"],
            "resolved": site.tarball_url(it),
            "integrity": integrity(it),
        }
        for it in releases
    }
    return json.dumps({"name": "app", "lockfileVersion": 3, "packages": {"": {}, **packages}}, indent=2)


def _yarn(site, releases):
    return "# yarn lockfile v1\n\n" + "".join(
        f'\n"{it["name"]}@^1":\n  version "{it["version"]}"\n  resolved "{site.tarball_url(it)}"\n'
        f"  integrity {integrity(it)}\n"
        for it in releases
    )


def _berry(site, releases):
    return "__metadata:\n  version: 8\n  cacheKey: 10c0\n" + "".join(
        f'\n"{it["name"]}@npm:^1":\n  version: {it["version"]}\n  resolution: "{it["name"]}@npm:{it["version"]}"\n'
        f"  checksum: 10c0/{sha256(it) * 2}\n"
        for it in releases
    )


def _pnpm(site, releases):
    return "lockfileVersion: '9.0'\n\npackages:\n" + "".join(
        f"\n  '{it['name']}@{it['version']}':\n    resolution: {{integrity: {integrity(it)}}}\n" for it in releases
    )


def _bun(site, releases):
    packages = {
        it["name"]: [f"{it['name']}@{it['version']}", site.tarball_url(it), {}, integrity(it)] for it in releases
    }
    return json.dumps({"lockfileVersion": 1, "workspaces": {"": {}}, "packages": packages}, indent=2)


def _versions(releases):
    """Each version of a Python project, with its files."""
    found = {}
    for release in releases:
        found.setdefault((release["name"], release["version"]), []).append(release)
    return [(name, version, files) for (name, version), files in found.items()]


def _toml(releases, head, table, key, describe, source=""):
    return head + "".join(
        f'\n[[{table}]]\nname = "{name}"\nversion = "{version}"\n{source}{key} = [\n'
        + "".join(f"    {{ {describe(it)} }},\n" for it in files)
        + "]\n"
        for name, version, files in _versions(releases)
    )


def _uv(site, releases):
    def describe(it):
        return f'url = "{site.wheel_url(it)}", hash = "sha256:{sha256(it)}"'

    source = f'source = {{ registry = "{site.url}/simple/" }}\n'
    return _toml(releases, "version = 1\n", "package", "wheels", describe, source)


def _poetry(site, releases):
    return _toml(
        releases, "", "package", "files", lambda it: f'file = "{it["filename"]}", hash = "sha256:{sha256(it)}"'
    )


def _pylock(site, releases):
    def describe(it):
        return f'url = "{site.wheel_url(it)}", hashes = {{ sha256 = "{sha256(it)}" }}'

    return _toml(releases, 'lock-version = "1.0"\n', "packages", "wheels", describe)


def _requirements(site, releases):
    return "".join(
        f"{name}=={version}" + "".join(f" \\\n    --hash=sha256:{sha256(it)}" for it in files) + "\n"
        for name, version, files in _versions(releases)
    )


def _pipfile(site, releases):
    default = {
        name: {"version": f"=={version}", "hashes": [f"sha256:{sha256(it)}" for it in files]}
        for name, version, files in _versions(releases)
    }
    meta = {"pipfile-spec": 6, "sources": [{"name": "own", "url": f"{site.url}/simple/"}]}
    return json.dumps({"_meta": meta, "default": default}, indent=2)


def _described(release):
    """The purl, and the algorithm and value of the digest that the release's registry gives."""
    bits = "512" if release["type"] == "npm" else "256"
    purl = f"pkg:{release['type']}/{release['name']}@{release['version']}"
    return purl, bits, hashlib.new(f"sha{bits}", archive(release)).hexdigest()


def _cyclonedx(site, releases):
    components = [
        {"type": "library", "name": it["name"], "purl": purl, "hashes": [{"alg": f"SHA-{bits}", "content": digest}]}
        for it in releases
        for purl, bits, digest in [_described(it)]
    ]
    return json.dumps({"bomFormat": "CycloneDX", "components": components}, indent=2)


def _spdx(site, releases):
    packages = [
        {
            "name": it["name"],
            "externalRefs": [{"referenceType": "purl", "referenceLocator": purl}],
            "checksums": [{"algorithm": f"SHA{bits}", "checksumValue": digest}],
        }
        for it in releases
        for purl, bits, digest in [_described(it)]
    ]
    return json.dumps({"spdxVersion": "SPDX-2.3", "packages": packages}, indent=2)


#: By a file's path: the purl type of its packages, and what writes it.
FORMATS = {
    "package-lock.json": ("npm", _package_lock),
    "yarn.lock": ("npm", _yarn),
    "berry/yarn.lock": ("npm", _berry),
    "pnpm-lock.yaml": ("npm", _pnpm),
    "bun.lock": ("npm", _bun),
    "app.spdx.json": ("npm", _spdx),
    "uv.lock": ("pypi", _uv),
    "poetry.lock": ("pypi", _poetry),
    "pdm.lock": ("pypi", _poetry),
    "pylock.toml": ("pypi", _pylock),
    "requirements.txt": ("pypi", _requirements),
    "Pipfile.lock": ("pypi", _pipfile),
    "bom.json": ("pypi", _cyclonedx),
}


def write_lock(folder, name, site, releases):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(FORMATS[name][1](site, releases))
    return path
