"""`listwatch review`."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from listwatch.cli.context import with_locations
from listwatch.cli.output.patch import asked_patch, patch_options
from listwatch.cli.output.review import reading_progress, write_review
from listwatch.cli.registry_options import trust_project_option
from listwatch.errors import UsageError
from listwatch.model.review import Review
from listwatch.service.workspace import Locations

_RULES_ABOUT_LOCK = ("lock-mismatch", "registry-changed")


@click.command("review", short_help="Judge a change to a lock file, as a gate in CI.")
@click.argument("files", nargs=-1, type=click.Path(path_type=Path), metavar="[[BASE] LOCK]")
@click.option(
    "--base",
    "revision",
    metavar="REF",
    help="Compare with this git revision; without LOCK, every lock file that changed. `auto` suits a commit hook.",
)
@click.option("--registry", metavar="URL", help="The npm registry to ask. Default: the one that npm is set to.")
@click.option("--index-url", metavar="URL", help="The Python index to ask. Default: the one that pip is set to.")
@trust_project_option
@click.option(
    "--deny",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Purls and digests, one a line, or OSV records as JSON, a folder or a zip. Repeatable.",
)
@click.option("--skip", multiple=True, metavar="GLOB", help="Packages to neither look up nor report. Repeatable.")
@click.option("--skip-lock", "skip_locks", multiple=True, metavar="GLOB", help="Lock files to leave out. Repeatable.")
@click.option("--min-age", metavar="TIME", help="Fail on a release that is younger than this, such as 7d.")
@patch_options
@click.option("--accept", is_flag=True, help="Add the high findings to listwatch-reviewed.toml, so that they pass.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "jsonl", "csv", "markdown"], case_sensitive=False),
    default="table",
    help="For people (the default), JSON lines, CSV, or Markdown for a pull request.",
)
@with_locations
async def review(
    locations: Locations,
    files: tuple[Path, ...],
    revision: str | None,
    registry: str | None,
    index_url: str | None,
    trust_project: bool,
    deny: tuple[Path, ...],
    skip: tuple[str, ...],
    skip_locks: tuple[str, ...],
    min_age: str | None,
    patch: bool,
    paths: tuple[str, ...],
    raw: bool,
    accept: bool,
    output_format: str,
) -> int:
    """Judge each release that a lock file brings in against the one in its base, by the rules of the alerts.

    Without a base, check every package's digest and address, and whether it is withdrawn or denied. No address in
    the file is fetched. Exits with 1 for a high alert that is not accepted, or a package that could not be judged.

    \b
    Examples:
      listwatch review --base origin/main
      listwatch review package-lock.json --base origin/main --min-age 7d
      listwatch review old/uv.lock uv.lock --format markdown
      listwatch review pnpm-lock.yaml --deny malicious.zip
    """
    from listwatch.service import reviewing

    if len(files) > 2:
        raise UsageError("give one lock file, or its base and then it")
    if raw and output_format == "markdown":
        raise UsageError("--raw lines are not fit for a comment: give --patch")
    if (patch or paths or raw) and output_format == "csv":
        raise UsageError("CSV has no place for a patch: choose another format")
    with reading_progress() as progress:
        result = await reviewing.review(
            locations,
            files[-1] if files else None,
            files[0] if len(files) == 2 else None,
            revision=revision,
            registry=registry,
            index_url=index_url,
            trust_project=trust_project,
            deny=deny,
            skip=skip,
            skip_locks=skip_locks,
            min_age=min_age,
            accept=accept,
            patch=asked_patch(patch, paths, raw),
            progress=progress,
        )
    evidence = _lock_lines_command(files, result)
    if _has_open(result, about_lock=False) and result.changes and not (patch or paths or raw):
        globs = {"--skip": skip, "--skip-lock": skip_locks}
        command = _patch_command(files, result.revision, registry, index_url, trust_project, globs)
        evidence.append(f"To read the changed lines: {command}")
    write_review(result, output_format, evidence)
    return int(not result.passed)


def _has_open(result: Review, *, about_lock: bool) -> bool:
    """Whether an open alert is about the lock's own lines, or else about what a release holds."""
    high = (reason for alert in result.open_alerts for reason in alert.reasons if reason.level == "high")
    return any((reason.rule in _RULES_ABOUT_LOCK) == about_lock for reason in high)


def _lock_lines_command(files: Sequence[Path], result: Review) -> list[str]:
    if not _has_open(result, about_lock=True):
        return []
    if result.revision:
        changed, paths = {(it.lock, it.package) for it in result.changes}, set()
        for alert in result.open_alerts:
            lock = result.lock_of[alert.id]
            # Where the lock's own lines are as they were, it is the settings beside it that have changed.
            paths.add(lock if (lock, alert.package) in changed else str(Path(lock).parent))
        command = ["git", "diff", result.revision, "--", *sorted(paths)]
    elif len(files) == 2:
        command = ["diff", "-u", *map(str, files)]
    else:
        return []
    return [f"To see what changed in the project: {shlex.join(command)}"]


def _patch_command(
    files: Sequence[Path],
    revision: str | None,
    registry: str | None,
    index_url: str | None,
    trust_project: bool,
    globs: Mapping[str, Sequence[str]],
) -> str:
    """The same review with --patch, which so asks the same registries. It holds no password."""
    words = ["listwatch", "review", *map(str, files)]
    given = {"--base": revision, "--registry": registry, "--index-url": index_url}
    for option, value in given.items():
        if value is not None:
            words += [option, re.sub(r"(?<=://)[^/]*@", "", value)]
    words += [word for option, values in globs.items() for value in values for word in (option, value)]
    if trust_project:
        words.append("--trust-project")
    return shlex.join([*words, "--patch"])
