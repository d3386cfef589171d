"""Watching a PackageSite through each package source, and reading back the alerts."""

import json
from pathlib import Path

from listwatch.alerts.facts import ReleaseFacts
from listwatch.crawl.crawler import Crawler
from listwatch.ecosystems.python.wheel import dependency_entry
from listwatch.model.alert import Alert, Reason, RuleLevels, Verdict
from listwatch.model.entry import Entry, file_entry
from listwatch.service.judging import Judging
from listwatch.store.alerts.records import AlertFilter, read_alerts, save_verdict
from listwatch.text.purl import Purl
from tests.support.crawling import make_source


def source_keys(kind, site, folder, pins):
    """The keys of a source that reads `site`, with a lock file in `folder` for `pins`: name to version."""
    keys = {"type": kind, "rate": "1000000/s", "retries": 0}
    if kind == "pypi":
        lock = Path(folder) / "requirements.txt"
        lock.write_text("".join(f"{name}=={version}\n" for name, version in pins.items()))
        return keys | {"url": f"{site.url}/simple/", "from": str(lock)}
    lock = Path(folder) / "package-lock.json"
    packages = {f"node_modules/{name}": {"version": version} for name, version in pins.items()}
    lock.write_text(json.dumps({"lockfileVersion": 3, "packages": {"": {}, **packages}}))
    if kind == "npm":
        return keys | {"url": f"{site.url}/registry/", "from": str(lock)}
    return keys | {"api_url": f"{site.url}/v1", "cdn_url": site.url, "from": str(lock)}


async def crawl(database, keys, name="deps", levels=None, **options):
    judging = Judging(database, lambda: levels or RuleLevels())
    return await Crawler(database, around_crawl=judging).crawl(make_source(name, **keys), **options)


async def all_alerts(database):
    """Oldest first."""
    async with database.read() as view:
        return (await read_alerts(view, AlertFilter()))[::-1]


async def raise_alert(database, package, text="it gained a hook", level="high", source="npm", **fields):
    """Record an alert without a crawl. Its source must be in the index."""
    alert = Alert(source, package, [Reason("hook-added", level, text, None if package else text)], **fields)
    async with database.write() as transaction:
        return await save_verdict(transaction, Verdict(alert, "release", 1))


def as_release(record, *more, **attrs):
    """The facts of a release in the form of incidents.py, without a crawl. `more` are further entries."""
    purl = Purl(record["type"], record["name"], record["version"], record.get("filename"))
    entries = [Entry("release", str(purl), purl.file_name or purl.name, attrs=attrs), *more]
    for path, size, mark in record["files"]:
        entries.append(file_entry(path, size=size, sha256=mark.ljust(64, "0")))
        if path.endswith(".pth") and "/" not in path:
            entries.append(Entry("hook", path, path, size=size, sha256=mark.ljust(64, "0")))
        elif path == "binding.gyp":
            entries.append(Entry("hook", path, path, attrs={"file": path}))
    entries += map(dependency_entry, record.get("requires", ()))
    entries += _manifest_entries(record.get("manifests", {}).get("package.json", {}))
    listing = str(purl)
    for entry in entries:
        entry.listing = listing
    return ReleaseFacts.from_entries(purl, entries)


def _manifest_entries(manifest):
    for name, script in manifest.get("scripts", {}).items():
        if name in ("preinstall", "install", "postinstall"):
            yield Entry("hook", name, name, attrs={"script": script})
    for sort, table in (
        ("runtime", "dependencies"),
        ("optional", "optionalDependencies"),
        ("peer", "peerDependencies"),
    ):
        for alias, wanted in dict(manifest.get(table) or {}).items():
            name, _, spec = wanted[4:].rpartition("@") if wanted.startswith("npm:") else (alias, "", wanted)
            optional = manifest.get("peerDependenciesMeta", {}).get(alias, {}).get("optional", False)
            yield Entry(
                "dependency", f"{alias}@{wanted}", name, attrs={"type": sort, "range": spec, "optional": optional}
            )
    commands = manifest.get("bin") or {}
    for name in [manifest["name"].rpartition("/")[2]] if isinstance(commands, str) else commands:
        yield Entry("entry_point", f"bin:{name}", name, attrs={"group": "bin"})
