from collections import Counter

import pytest

from listwatch.store.alerts.queue import waiting_releases
from tests.support.alerts import all_alerts, crawl, source_keys
from tests.support.incidents import DEPENDENCIES
from tests.support.package_site import PackageSite


class Watched:
    """A registry, and a source with a lock file on it."""

    def __init__(self, database, site, folder):
        self.database, self.site, self.folder = database, site, folder
        self.kind, self.pins, self.keys = "pypi", {"tide": "1.4.0"}, {}

    def source(self):
        return source_keys(self.kind, self.site, self.folder, self.pins) | self.keys

    async def crawl(self, *releases, **options):
        """Publishes just these releases, if any are given. Returns the version, level and rules of every alert."""
        if releases:
            self.site.releases = [*DEPENDENCIES, *releases]
        await crawl(self.database, self.source(), **options)
        self.alerts = await all_alerts(self.database)
        return [(it.package.partition("@")[2], it.level, *(r.rule for r in it.reasons)) for it in self.alerts]

    async def waiting(self):
        async with self.database.read() as view:
            return Counter(it.source for it in await waiting_releases(view))


@pytest.fixture
def watched(database, tmp_path):
    with PackageSite() as site:
        yield Watched(database, site, tmp_path)
