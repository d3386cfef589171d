"""Whatever fails on the way, the same history ends in the same findings. `make faults` tries more histories."""

import os
import random

import pytest

from listwatch.store import open_database
from listwatch.store.alerts.acknowledging import acknowledge
from listwatch.store.alerts.queue import waiting_releases
from listwatch.store.upkeep.deletion import forget
from tests.support.alerts import all_alerts, crawl, source_keys
from tests.support.incidents import DEPENDENCIES, HOOK, PTH, npm, wheel
from tests.support.package_site import PackageSite

SEEDS = int(os.environ.get("LISTWATCH_FAULT_SEEDS", "2"))
STEPS = 25 if "LISTWATCH_FAULT_SEEDS" in os.environ else 12
NAMES = ("tide", "zinc")
SHAPES = {
    "npm": [
        {},
        {},
        HOOK,
        {"scripts": {"postinstall": "node other.js"}},
        {"scripts": HOOK["scripts"], "files": {"setup.js": 2_000}},
        {"files": {"index.js": 90_000, "a.node": 500}},
        {"dependencies": {"rush": "^4"}},
        {"dependencies": {"reed": "example/reed"}},
        {"record": {"registry_only": {"scripts": {"install": "sh x"}}}},
    ],
    "pypi": [
        {},
        {},
        PTH,
        {"files": {"pkg_init.pth": 90}},
        {"files": {"pkg/models.py": 90_000}},
        {"requires": ["rush"]},
    ],
}


class FaultySite(PackageSite):
    """A download in `cut` ends halfway, under a length that agrees."""

    def __init__(self):
        super().__init__()
        self.cut = set()

    def answer(self, path, query):
        body = super().answer(path, query)
        return body[: len(body) // 2] if path in self.cut and body else body


class Run:
    """One index, and the registry that it crawls."""

    def __init__(self, database, site, folder, kind):
        self.database, self.site, self.folder, self.kind = database, site, folder, kind
        self.open = set()

    async def crawl(self, sources):
        for name, (pins, keys) in sources.items():
            (folder := self.folder / name).mkdir(parents=True, exist_ok=True)
            await crawl(self.database, source_keys(self.kind, self.site, folder, pins) | keys, name)
        still_open = {finding[:4] for finding in await self.findings(is_open=True)}
        assert self.open <= still_open, "a finding was closed, and nobody had acknowledged it"
        self.open = still_open

    async def findings(self, *, is_open):
        alerts = [it for it in await all_alerts(self.database) if it.acknowledged != is_open]
        return {(it.package, *reason.finding) for it in alerts for reason in it.reasons if reason.level == "high"}

    async def state(self):
        async with self.database.read() as view:
            assert await waiting_releases(view) == []
        affects = {it.package: set(it.affects) for it in await all_alerts(self.database) if it.level == "high"}
        return await self.findings(is_open=True), await self.findings(is_open=False), affects


class History:
    """Does the same to a clean run and to a faulty one."""

    def __init__(self, chance, clean, faulty):
        self.chance, self.clean, self.faulty, self.kind = chance, clean, faulty, clean.kind
        self.make = npm if self.kind == "npm" else wheel
        self.listed = [self.make(name, "1.0.0") for name in NAMES]
        self.withdrawn = []
        self.sources = {"a": ({"tide": "1.0.0"}, {}), "b": (dict.fromkeys(NAMES, "1.0.0"), {})}
        self.counter = 0

    async def crawl(self):
        for run in (self.clean, self.faulty):
            run.site.releases = [*DEPENDENCIES, *self.listed]
            await run.crawl(self.sources)

    async def recover(self):
        """What is withdrawn, forgotten or taken as baseline before it was read can never be known, so read it first."""
        self.faulty.site.broken.clear()
        self.faulty.site.cut.clear()
        await self.faulty.crawl(self.sources)
        for found, expected in zip(await self.faulty.state(), await self.clean.state(), strict=True):
            assert found == expected

    async def publish(self):
        self.counter += 1
        shape = self.chance.choice(SHAPES[self.kind])
        self.listed.append(release := self.make(self.chance.choice(NAMES), f"1.0.{self.counter}", **shape))
        if self.chance.random() < 0.5:
            self._break_download(release)

    async def withdraw(self):
        if later := [it for it in self.listed if it["version"] != "1.0.0"]:
            await self.recover()
            self.listed.remove(release := self.chance.choice(later))
            self.withdrawn.append(release)
            self._break_download(self.chance.choice(self.listed))

    async def restore(self):
        if self.withdrawn:
            await self.recover()
            self.listed.append(self.withdrawn.pop())

    async def pin(self):
        release = self.chance.choice(self.listed)
        self.sources[self.chance.choice(list(self.sources))][0][release["name"]] = release["version"]

    async def break_download(self):
        self._break_download(self.chance.choice(self.listed))

    async def break_page(self):
        name = self.chance.choice((*NAMES, "rush"))
        self.faulty.site.broken.add(f"/registry/{name}" if self.kind == "npm" else f"/simple/{name}/")

    async def edit_source(self):
        keys = self.sources[self.chance.choice(list(self.sources))][1]
        keys |= self.chance.choice([{"concurrency": 1}, {"skip": [f"other-{self.counter}"]}, {"recheck": "7d"}])

    async def add_source(self):
        await self.recover()
        release = self.chance.choice(self.listed + self.withdrawn)
        self.sources.setdefault(self.chance.choice("abc"), ({release["name"]: release["version"]}, {}))

    async def forget_source(self):
        if len(self.sources) == 1:
            return
        await self.recover()
        del self.sources[name := self.chance.choice(list(self.sources))]
        for run in (self.clean, self.faulty):
            alone = {it.package for it in await all_alerts(run.database) if [name] == [a.source for a in it.affects]}
            await forget(run.database, name)
            run.open = {finding for finding in run.open if finding[0] not in alone}

    async def acknowledge(self):
        await self.recover()
        release, approve = self.chance.choice(self.listed + self.withdrawn), self.chance.random() < 0.3
        package = f"pkg:{self.kind}/{release['name']}@{release['version']}"
        for run in (self.clean, self.faulty):
            ids = [it.id for it in await all_alerts(run.database) if it.package == package and it.level == "high"]
            await acknowledge(run.database, ids, None, approve=approve)
            run.open = {finding for finding in run.open if finding[0] != package}

    def _break_download(self, release):
        site = self.faulty.site
        url = site.tarball_url(release) if self.kind == "npm" else site.wheel_url(release)
        self.chance.choice([site.broken, site.cut]).add(url.removeprefix(site.url))


WEIGHTS = {
    History.publish: 10,
    History.pin: 5,
    History.break_download: 3,
    History.withdraw: 3,
    History.break_page: 2,
    History.acknowledge: 2,
    History.restore: 1,
    History.edit_source: 1,
    History.add_source: 1,
    History.forget_source: 1,
}


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_once_all_is_read_the_findings_are_those_of_a_clean_run(database, tmp_path, seed):
    chance, kind = random.Random(seed), ("npm", "pypi")[seed % 2]
    with FaultySite() as sound, FaultySite() as failing:
        async with open_database(tmp_path / "clean.db") as other:
            clean, faulty = (
                Run(other, sound, tmp_path / "clean", kind),
                Run(database, failing, tmp_path / "faulty", kind),
            )
            history = History(chance, clean, faulty)
            await history.crawl()
            for step in chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
                await step(history)
                print(step.__name__, history.sources, failing.broken, failing.cut)
                await history.crawl()
            await history.recover()
            assert await all_alerts(database)
