"""The one judge of a release, for crawls and reviews alike.

The caller says what is compared with what, and gives the means to read an artefact and to look up a dependency.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from listwatch.alerts.facts import Lookup, ReleaseFacts, Update
from listwatch.alerts.late_artefacts import displaces, late_artefact
from listwatch.alerts.rules import apply_rules, dependency_added
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.releases import closest
from listwatch.model.alert import Finding, Level, Reason, RuleLevels, RuleName, distinct_reasons, findings_id
from listwatch.text.purl import parse_purl
from listwatch.text.times import now

#: Gives the facts of an artefact by its listing; None if it cannot be read.
Load = Callable[[str], Awaitable[ReleaseFacts | None]]
#: Reads a package that a release depends on, given its name and spec, and the listing of that release.
LookUp = Callable[[str, str, str], Awaitable[Lookup]]

_REASONS_A_RULE = 10


@dataclass(frozen=True, slots=True)
class ArtefactJudgement:
    #: What was compared, for `judge_dependencies`.
    update: Update
    #: All but `dependency-added`, which needs the registry.
    reasons: list[Reason]


async def judge_artefact(
    listing: str,
    earlier: Sequence[str],
    load: Load,
    *,
    is_late: bool = False,
    publishers: frozenset[str] = frozenset(),
    older: str | None = None,
) -> ArtefactJudgement | None:
    """Judge an artefact against the most similar of `earlier`, or against nothing. None if one cannot be read.

    `earlier` are the artefacts of the release that it replaces. If it `is_late`, they are what its own version had
    before it came. `publishers` published the releases before those. `older` is an artefact of the release before
    `earlier`, which is read only to see whether an install script that has changed does so every time.
    """
    compared = [closest(listing, earlier)] if earlier else []
    if is_late:
        compared += [other for other in earlier if other not in compared and displaces(listing, other)]
    read = await asyncio.gather(*map(load, (listing, *compared)))
    if any(facts is None for facts in read):
        return None
    new, *siblings = filter(None, read)
    old = siblings[0] if siblings else None
    if old and old.ecosystem.is_source_archive(old.purl) != new.ecosystem.is_source_archive(new.purl):
        # The files of a source archive say nothing of those that a build makes of them.
        old = replace(old, files=[])
    judgement = judge_update(Update(new, old, publishers=publishers))
    if older and any(reason.rule == "hook-changed" for reason in judgement.reasons):
        judgement = judge_update(replace(judgement.update, older=await load(older)))
    if is_late and siblings:
        judgement.reasons.extend(_placed([late_artefact(new, siblings)], judgement.update))
    return judgement


def judge_update(update: Update) -> ArtefactJudgement:
    """As `judge_artefact`, for facts that are at hand."""
    return ArtefactJudgement(update, _placed(apply_rules(update), update))


async def judge_dependencies(update: Update, look_up: LookUp) -> list[Reason]:
    """A reason for each dependency that the update adds, at a level that depends on what the registry says of it."""
    wanted = list(dict.fromkeys((dependency.name, dependency.spec) for dependency in update.added_dependencies))
    if not wanted:
        return []
    found = await asyncio.gather(*(look_up(name, spec, str(update.new.purl)) for name, spec in wanted))
    lookups = dict(zip(wanted, found, strict=True))
    return _placed(dependency_added(update, lookups, update.new.entry.modified or now()), update)


def naming_builds(reasons: Sequence[Reason], builds: Collection[str]) -> list[Reason]:
    """The reasons of one release, in order. One that not all of its `builds` gave says in which it was seen.

    So does one of a lone build for some platform, since the others may be unread or yet to be uploaded.
    """
    seen_in: dict[Finding, set[str]] = defaultdict(set)
    for reason in reasons:
        if reason.listing and reason.listing in builds:
            seen_in[reason.finding].add(reason.listing)
    may_have_more = len(builds) == 1 and not all(map(_runs_anywhere, builds))
    named = []
    for reason in reasons:
        listings = seen_in[reason.finding]
        name = parse_purl(reason.listing).file_name if reason.listing in listings else None
        if name and name not in reason.text and (len(listings) < len(builds) or may_have_more):
            others = f" and {len(listings) - 1:,} more" if len(listings) > 1 else ""
            named.append(replace(reason, text=f"{reason.text} (seen in {name}{others})"))
        else:
            named.append(reason)
    return named


def _runs_anywhere(listing: str) -> bool:
    purl = parse_purl(listing)
    return ecosystem_of(purl.type).runs_anywhere(purl)


def at_set_levels(reasons: Iterable[Reason], levels: RuleLevels, package: str | None) -> list[Reason]:
    """One reason for each finding, at the levels that the user has set for the package of this purl."""
    return distinct_reasons(levels.apply(reasons, [parse_purl(package).name] if package else []))


def shortened(reasons: Sequence[Reason]) -> list[Reason]:
    """At most ten reasons of a rule and level, and then one that counts the rest and stands for their findings."""
    counts = Counter((reason.rule, reason.level) for reason in reasons)
    groups: dict[tuple[RuleName, Level], list[Reason]] = defaultdict(list)
    kept = []
    for reason in reasons:
        group = groups[reason.rule, reason.level]
        group.append(reason)
        total = counts[reason.rule, reason.level]
        if len(group) <= _REASONS_A_RULE or total == _REASONS_A_RULE + 1:
            kept.append(reason)
        elif len(group) == total:
            rest = group[_REASONS_A_RULE:]
            text, subject = f"and {len(rest):,} more of this kind", f"more {reason.level}"
            is_provisional = any(it.provisional for it in rest)
            kept.append(Reason(reason.rule, reason.level, text, None, subject, findings_id(rest), "", is_provisional))
    return kept


def _placed(reasons: Iterable[Reason], update: Update) -> list[Reason]:
    """The reasons, each with the two artefacts whose comparison gave it."""
    previous = str(update.old.purl) if update.old else None
    return [replace(reason, listing=str(update.new.purl), previous=previous) for reason in reasons]
