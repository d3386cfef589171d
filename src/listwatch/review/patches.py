"""The changed lines of the releases that a review has judged."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from listwatch.diff.patching import PatchSide, patch_between
from listwatch.ecosystems.releases import closest
from listwatch.errors import PageError
from listwatch.model.alert import distinct_reasons
from listwatch.model.patch import Patch, PatchOptions
from listwatch.registry.artefacts import read_package_files
from listwatch.registry.client import RegistryPackage
from listwatch.review.reviewer import ReleaseFindings

#: Each may hold the contents of many files in memory.
_PATCHES_AT_ONCE = 4


async def patches_of(findings: Sequence[ReleaseFindings], options: PatchOptions) -> list[Patch]:
    """Those of the releases with a high reason come first. What cannot be shown is added to a release's problems."""
    slots = asyncio.Semaphore(_PATCHES_AT_ONCE)

    async def patch(found: ReleaseFindings, old: str | None, new: str) -> Patch:
        async with slots:
            made = await _patch(found, old, new, options)
        found.problems += [f"its lines could not be shown: {problem}" for problem in made.problems]
        return made

    ordered = sorted(findings, key=lambda found: not any(reason.level == "high" for reason in found.reasons))
    # Several locks may bring in the same release.
    wanted = {pair: found for found in ordered for pair in _pairs(found)}
    patches = await asyncio.gather(*(patch(found, *pair) for pair, found in wanted.items()))
    return [it for it in patches if it.files or it.problems]


def _pairs(found: ReleaseFindings) -> list[tuple[str | None, str]]:
    """Of a release's artefacts, those in which a reason was first seen, or else the most usual one."""
    if not found.compared:
        return []
    named = {reason.listing for reason in distinct_reasons(found.reasons)}
    usual = closest(None, [new for _, new in found.compared])
    pairs = [pair for pair in found.compared if pair[1] in named]
    return pairs or [pair for pair in found.compared if pair[1] == usual]


async def _patch(found: ReleaseFindings, old: str | None, new: str, options: PatchOptions) -> Patch:
    assert found.package is not None
    if old is None and not options.paths:
        # All of a new package would bury the rest.
        options = replace(options, only_emphasised=True)
    try:
        return await patch_between(await _side(found.package, old), await _side(found.package, new), options)
    except PageError as error:
        return Patch(old or "", new, problems=[f"{new}: {error}"])


async def _side(package: RegistryPackage, listing: str | None) -> PatchSide:
    if listing is None:
        return PatchSide.nothing()
    entries, problems = await package.contents(listing)
    if problems:
        raise PageError("; ".join(problems))
    artefact = next(entry for entry in entries if entry.kind == "release")
    return PatchSide(listing, entries, partial(read_package_files, package, artefact))
