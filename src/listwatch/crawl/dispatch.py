"""Which pages of the frontier the workers get next."""

import math
from collections.abc import Iterable

from listwatch.model.entry import package_of
from listwatch.model.frontier import PageRecord
from listwatch.model.page import Link
from listwatch.store.write.pages import Pages, Task
from listwatch.text.purl import project_of


class Dispatcher:
    """Hands pages out stage by stage, but for releases that a package API links.

    Those wait only for the lower stages of their own package. So a new release is read, and can be judged, while
    thousands of other packages are still being looked at.
    """

    def __init__(self, window: int, allowance: int) -> None:
        self._window = window
        #: How many more pages may be handed out.
        self.allowance = allowance
        #: By id, the pages that are handed out and not yet written.
        self.taken: dict[int, PageRecord] = {}
        self._has_releases = False
        self._has_unstaged_releases = False
        #: How many pages at the head of the frontier are known to be one package's, and how many of them to load.
        self._one_package_left = 0
        self._look_ahead = window

    def written(self, page: PageRecord, links: Iterable[Link]) -> None:
        del self.taken[page.id]
        for link in links:
            self._one_package_left = 0
            if link.api and package_of(link.listing):
                self._has_releases = True
                self._has_unstaged_releases |= not link.stage

    def give_back(self, page: PageRecord) -> None:
        """Nothing is to be committed of the page, which stays in the frontier."""
        del self.taken[page.id]
        self.allowance += 1

    async def take(self, pages: Pages) -> list[Task]:
        """The pages that may be read now."""
        if not self._has_releases or self._has_unstaged_releases:
            return self._hand_out(self._in_turn(await self._pending(pages, None), by_package=False))
        first = await self._pending(pages, False)
        return self._hand_out([*await self._later_stages(pages, lowest=0 if first else None), *first])

    async def _later_stages(self, pages: Pages, lowest: int | None) -> list[Task]:
        """A package's releases are read one after another, so a window full of them is not loaded anew for each."""
        if self._one_package_left > self._look_ahead:
            waiting = await self._pending(pages, True, self._look_ahead)
        else:
            waiting = await self._pending(pages, True)
            self._one_package_left = len(waiting) if len({_package(page) for page, _ in waiting}) == 1 else 0
        ready = self._in_turn(waiting, by_package=True, lowest=lowest)
        self._one_package_left -= len(ready)
        self._look_ahead = 2 * len(ready) + 2
        return ready

    async def _pending(self, pages: Pages, staged: bool | None, most: float = math.inf) -> list[Task]:
        """The first stage and the later ones have a window each when they are asked for apart."""
        held = sum(staged in (None, page.stage > 0) for page in self.taken.values())
        room = int(min(self._window - held, self.allowance, most))
        return await pages.pending(room, self.taken, staged=staged) if room > 0 else []

    def _in_turn(self, tasks: list[Task], *, by_package: bool, lowest: int | None = None) -> list[Task]:
        """Those that wait for no lower stage. `lowest` is that of pending pages which are not among `tasks`."""
        pages = [*self.taken.values(), *(page for page, _ in tasks)]
        overall = min((page.stage for page in pages), default=0) if lowest is None else lowest
        own: dict[str | None, int] = {}
        for page in pages if by_package else ():
            package = _package(page)
            own[package] = min(page.stage, own.get(package, page.stage))
        return [
            (page, links)
            for page, links in tasks
            if page.stage <= (own[package] if by_package and (package := _package(page)) else overall)
        ]

    def _hand_out(self, tasks: list[Task]) -> list[Task]:
        tasks = tasks[: max(self.allowance, 0)]
        self.taken.update((page.id, page) for page, _ in tasks)
        self.allowance -= len(tasks)
        return tasks


def _package(page: PageRecord) -> str | None:
    """The purl of the package, if the page is a release's that the package's own page has linked."""
    release = package_of(page.link.listing)
    return project_of(release) if release and page.link.api and page.depth else None
