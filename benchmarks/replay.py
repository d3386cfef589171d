"""How often the alert rules fire on real updates, and how many faults that are planted in those updates they catch.

    python -m benchmarks.replay ../shared/releases/*.jsonl.xz

The files hold release listings in the form of tests/support/incidents.py. The replay serves them on loopback and runs
`listwatch crawl` twice: on each package's lowest version, then on all. Exits with 1 if a limit below is missed.

The projects are split into two halves. Look only at the `tuning` half when you choose a threshold: the documented rates
are those of the `held-out` half.
"""

import argparse
import hashlib
import random
import sys
import tempfile
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

from listwatch.alerts.facts import Update
from listwatch.alerts.rules import apply_rules
from tests.support.alerts import as_release, source_keys
from tests.support.cli import Cli
from tests.support.package_site import PackageSite, load, order

MOST_HIGH, LEAST_CAUGHT = 0.01, 0.97


def by_package(releases):
    packages = defaultdict(list)
    for release in sorted(releases, key=order):
        packages[release["type"], release["name"]].append(release)
    return packages


def half_of(name):
    """The packages of one scope are one project, and fall into one half."""
    return ("tuning", "held-out")[hashlib.sha256(name.partition("/")[0].encode()).digest()[0] % 2]


def replay(packages, npm_source):
    """Runs the product. Returns whether all was read, no update skipped, and few enough raised a high alert."""
    with tempfile.TemporaryDirectory() as folder, PackageSite([found[0] for found in packages.values()]) as site:
        cli = Cli(folder, Path(folder) / "index.db")
        for ecosystem, kind in (("npm", npm_source), ("pypi", "pypi")):
            pins = {name: found[0]["version"] for (its, name), found in packages.items() if its == ecosystem}
            if pins:
                cli.source(ecosystem, **source_keys(kind, site, folder, pins))
        is_whole = _crawl(cli)
        at_baseline = cli.records("alerts", "--all")
        site.releases = [release for found in packages.values() for release in found]
        is_whole &= _crawl(cli)
        news = {it["entry"]["package"] for it in cli.records("changes", "+kind:release +baseline:false")}
        alerts = cli.records("alerts", "--all")
        waiting = cli.run("alerts", "--format", "jsonl").stderr
    updates = {str(as_release(it).purl.release) for found in packages.values() for it in found[1:]}
    high = [alert for alert in alerts if alert["level"] == "high"]
    for alert in high:
        print(f"  {alert['package']}: {alert['reasons'][0]['rule']}: {alert['reasons'][0]['text']}")
    print(
        f"{len(updates):,} updates, {len(updates - news):,} skipped, {len(at_baseline)} alerts at baseline. {waiting}"
    )
    for level in ("high", "low"):
        own = [alert for alert in alerts if alert["level"] == level]
        print(f"{level}: {len(own):,} ({len(own) / len(updates):.2%})")
        rules = Counter(rule for it in own for rule in {r["rule"] for r in it["reasons"] if r["level"] == level})
        for rule, count in rules.most_common():
            print(f"  {rule}: {count:,} ({count / len(updates):.2%})")
    return is_whole and updates <= news and not at_baseline and not waiting and len(high) <= MOST_HIGH * len(updates)


def _crawl(cli):
    with cli.start("crawl", stdout=None, stderr=None) as process:
        return process.wait() == 0


def _with_manifest(release, table, name, value):
    manifest = release["manifests"]["package.json"]
    return release | {
        "manifests": {"package.json": manifest | {table: dict(manifest.get(table) or {}) | {name: value}}}
    }


def plant_hook(old, new, chance):
    if new["type"] == "pypi":
        return new | {"files": [*new["files"], ["planted.pth", 34_000, "f"]]}
    return _with_manifest(new, "scripts", chance.choice(["preinstall", "postinstall"]), "node planted.js")


def plant_large_file(old, new, chance):
    """Of 2 to 10 MB, whatever the package's size."""
    return new | {"files": [*new["files"], ["planted.js", chance.randint(2_000_000, 10_000_000), "f"]]}


def plant_growth(old, new, chance):
    """50 to 100 KB more in a script of up to 20 KB that both releases have."""
    before = {path: size for path, size, _ in old["files"] if path.endswith((".js", ".py")) and size <= 20_000}
    if not (paths := [path for path, _, _ in new["files"] if path in before]):
        return None
    chosen, growth = chance.choice(paths), chance.randint(50_000, 100_000)
    return new | {"files": [[it[0], it[1] + growth, "f"] if it[0] == chosen else it for it in new["files"]]}


def plant_git_dependency(old, new, chance):
    if new["type"] == "pypi":
        return new | {"requires": [*new["requires"], "planted @ git+https://git.example.org/planted"]}
    address = chance.choice(["github:example/planted#0a1b2c3", "example/planted", "git+ssh://git.example.org/planted"])
    return _with_manifest(new, "optionalDependencies", "planted", address)


PLANTS = {
    plant_hook: {"hook-added", "hook-changed"},
    plant_large_file: {"large-file"},
    plant_growth: {"file-grew"},
    plant_git_dependency: {"dependency-source"},
}


def _high_rules(release, before):
    return {it.rule for it in apply_rules(Update(as_release(release), before)) if it.level == "high"}


def plant(packages):
    """Judges each update once with each fault added to it. Returns whether enough of every kind were caught."""
    chance, planted, caught, fired = random.Random(1), Counter(), Counter(), Counter()
    for old, new in (pair for found in packages.values() for pair in pairwise(found)):
        before = as_release(old)
        fired.update(_high_rules(new, before))
        for add, rules in PLANTS.items():
            if bad := add(old, new, chance):
                planted[add] += 1
                caught[add] += not rules.isdisjoint(_high_rules(bad, before))
    print(
        "high without a fault and without lookups or history:",
        ", ".join(f"{rule} {n}" for rule, n in fired.most_common()),
    )
    for add, count in planted.items():
        print(f"{add.__name__}: {caught[add]:,} of {count:,} caught ({caught[add] / count:.1%})")
    return all(caught[add] >= LEAST_CAUGHT * count for add, count in planted.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--source", choices=["npm", "jsdelivr"], default="npm", help="what reads the npm packages")
    parser.add_argument("--only", choices=["planted", "replay"])
    parser.add_argument("--half", choices=["tuning", "held-out"], help="only these projects")
    arguments = parser.parse_args()
    if missing := [str(file) for file in arguments.files if not file.is_file()]:
        parser.error(f"there is no file {missing[0]}: the listings are not part of this repository")
    packages = by_package(load(*arguments.files))
    packages = {key: found for key, found in packages.items() if arguments.half in (None, half_of(key[1]))}
    results = [
        arguments.only == "replay" or plant(packages),
        arguments.only == "planted" or replay(packages, arguments.source),
    ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
