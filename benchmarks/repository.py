"""An apt repository of Debian's size: a first crawl beside `apt-get update`, a day's update, and an unchanged crawl."""

import gzip
import hashlib
import lzma
import os
import random
import shutil
from pathlib import Path
from typing import NamedTuple

from benchmarks import nginx
from benchmarks.processes import BUILD, LISTWATCH, Usage, measure, median
from benchmarks.targets import Figure, show
from tests.support.repositories.imitations import release
from tests.support.repositories.real import apt_settings

PACKAGES = 63_000
#: Packages that get a new version in a day. One in three of them also gains a file.
UPDATED = 300
#: For each architecture, the share of the packages and the mean number of their files.
_ARCHITECTURES = {"amd64": (0.51, 52), "all": (0.49, 180)}
_SYLLABLES = [first + second for first in "bcdfglmnprstvz" for second in "aeiou"]
#: apt-file's own setting, which makes `apt-get update` fetch Contents too.
_CONTENTS = (
    'Acquire::IndexTargets::deb::Contents { MetaKey "$(COMPONENT)/Contents-$(ARCHITECTURE)"; '
    'ShortDescription "Contents"; Description "Contents"; KeepCompressed "true"; };'
)


class Build(NamedTuple):
    name: str
    arch: str
    files: int
    depends: str


def word(rng: random.Random) -> str:
    return "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 5)))


def builds() -> list[Build]:
    rng = random.Random(1)
    names = [f"{rng.choice(['lib', 'python3-', 'golang-', ''])}{word(rng)}{number}" for number in range(PACKAGES)]
    found = []
    for name in sorted(names):
        arch = "amd64" if rng.random() < _ARCHITECTURES["amd64"][0] else "all"
        # Most packages have a few files, and a few have tens of thousands. The mean of this distribution is 1.
        files = 1 + int(_ARCHITECTURES[arch][1] * rng.lognormvariate(-1.28, 1.6))
        required = {names[int(PACKAGES * rng.random() ** 6)] for _ in range(int(rng.expovariate(1 / 5)))}
        found.append(Build(name, arch, files, ", ".join(f"{it} (>= {len(it)}.1)" for it in sorted(required))))
    return found


def paragraph(build: Build, revision: int) -> str:
    digest, words = hashlib.sha256(f"{build.name} {revision}".encode()).hexdigest(), random.Random(build.name)
    return (
        f"Package: {build.name}\nVersion: 1.2-{revision}\nInstalled-Size: {build.files}\n"
        f"Maintainer: The {word(words)} team <team@example.org>\nArchitecture: {build.arch}\n"
        + (f"Depends: {build.depends}\n" if build.depends else "")
        + f"Description: {' '.join(word(words) for _ in range(30))}\nHomepage: https://example.org/{build.name}\n"
        f"Description-md5: {digest[:32]}\nSection: utils\nPriority: optional\n"
        f"Filename: pool/main/{build.name[0]}/{build.name}/{build.name}_1.2-{revision}_{build.arch}.deb\n"
        f"Size: {build.files * 1000}\nMD5sum: {digest[32:]}\nSHA256: {digest}\n\n"
    )


def content_lines(build: Build, count: int) -> str:
    folders = [f"usr/share/{build.name}/{word(random.Random(f'{build.name} {it}'))}" for it in range(count // 40 + 1)]
    return "".join(
        f"{folders[number // 40]}/html/reference/{_SYLLABLES[number % 70]}_page_{number}.html    doc/{build.name}\n"
        for number in range(count)
    )


def publish(root: Path, updated: set[int]) -> None:
    """As in Debian, Packages has the packages for all architectures too, and Contents-all has their files."""
    everything = builds()
    packages = "".join(paragraph(build, 1 + (number in updated)) for number, build in enumerate(everything)).encode()
    indexes = {"main/binary-amd64/Packages": packages}
    for arch in _ARCHITECTURES:
        own = ((number, build) for number, build in enumerate(everything) if build.arch == arch)
        lines = (content_lines(build, build.files + (number in updated and number % 3 == 0)) for number, build in own)
        indexes[f"main/Contents-{arch}"] = b"".join(map(str.encode, lines))
    for path, plain in list(indexes.items()):
        suffix, packed = (
            (".gz", gzip.compress(plain, 1)) if "Contents" in path else (".xz", lzma.compress(plain, preset=1))
        )
        file = root / "dists/stable" / (path + suffix)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(indexes.setdefault(path + suffix, packed))
        show(f"{root.name} {path}", f"{len(plain) / 1e6:.0f} MB, {len(packed) / 1e6:.0f} MB packed")
    fields = {"Origin": "Example", "Suite": "stable", "Components": "main", "Architectures": "all amd64"}
    fields |= {"No_Support_for_Architecture_all": "Packages", "Date": f"0{1 + bool(updated)} Mar 2026 12:00:00 UTC"}
    (root / "dists/stable/Release").write_text(release(indexes, **fields))


def days() -> list[Path]:
    """The repository on two days. They are kept from one run to the next."""
    folders = [BUILD / "repository" / name for name in ("first", "second")]
    for folder, updated in zip(folders, (set(), set(random.Random(2).sample(range(PACKAGES), UPDATED))), strict=True):
        if not (folder / "dists/stable/Release").exists():
            publish(folder, updated)
    return folders


def one_round(scratch: Path, *, files: bool) -> dict[str, Usage]:
    first, second = days()
    shutil.rmtree(scratch / "run", ignore_errors=True)
    (sources := scratch / "run/config/sources").mkdir(parents=True)
    (served := scratch / "run/served").mkdir()
    crawl = [LISTWATCH, "crawl", "--config", sources.parent, "--db", scratch / "run/index.db"]
    (served / "dists").symlink_to(first / "dists")
    with nginx.serve(served) as url:
        (sources / "repo.toml").write_text(
            f'type = "apt"\nurl = "{url}"\nsuites = ["stable"]\nfiles = {str(files).lower()}'
        )
        settings = apt_settings(scratch / "run/apt", url, more=_CONTENTS if files else "")["APT_CONFIG"]
        update = [shutil.which("env"), f"APT_CONFIG={settings}", "apt-get", "update", "--error-on=any"]
        usages = {"apt-get update": measure(*update), "first crawl": measure(*crawl), "unchanged": measure(*crawl)}
        (served / "dists").unlink()
        (served / "dists").symlink_to(second / "dists")
        os.utime(second / "dists/stable/Release")
        return usages | {"a day's update": measure(*crawl)}


def debians_size(scratch: Path, rounds: int) -> list[Figure]:
    if not shutil.which("apt-get"):
        show("apt repository", "skipped: apt is not installed")
        return []
    figures = []
    # With its seven million files, one round takes minutes.
    for title, files, count in (("packages", False, rounds), ("with files", True, 1)):
        runs = [one_round(scratch, files=files) for _ in range(count)]
        usages = {step: median(run[step] for run in runs) for step in runs[0]}
        for step, usage in usages.items():
            show(f"{title}, {step}", usage)
        first, day = usages["first crawl"], usages["a day's update"]
        show(f"{title}, first crawl over apt-get update", f"{first.seconds / usages['apt-get update'].seconds:.1f}")
        peak = max(first.megabytes, day.megabytes)
        figures += [
            Figure(f"apt repository, {title}: memory", peak, "MB", 600, 300),
            Figure(
                f"apt repository, {title}: a day's update over the first", day.seconds / first.seconds, "x", None, 0.25
            ),
        ]
    return figures
