"""`listwatch diff`."""

from collections import Counter
from typing import Any, cast

import click

from listwatch.cli.context import with_locations
from listwatch.cli.output.patch import asked_patch, patch_options, write_patches
from listwatch.cli.output.records import Record, note, record_options, write_records
from listwatch.cli.output.tables import Column
from listwatch.cli.registry_options import trust_project_option
from listwatch.diff.sides import names_release
from listwatch.model.patch import PATCH_KEYS, Patch
from listwatch.present.wording import growth, list_difference, signed_size
from listwatch.service import comparing
from listwatch.service.comparing import Diff, DiffRequest
from listwatch.service.workspace import Locations
from listwatch.text.strings import counted

_KEYS = (
    *("type", "kind", "path", "name", "fields"),
    *(f"{side}.{key}" for side in ("before", "after") for key in ("listing", "key", "size", "sha256", "attrs")),
)
_COLOURS = {"added": "green", "changed": "yellow", "moved": "cyan", "removed": "red"}


@click.command("diff", short_help="Compare two releases, directories or sources.")
@click.argument("a")
@click.argument("b", required=False)
@click.argument("only", nargs=-1, metavar="[PATH]...")
@patch_options
@click.option("--wheel", metavar="GLOB", help="Of several wheels, take one with this in its name, such as win_amd64.")
@click.option("--callers", is_flag=True, help="Count a change in a symbol's callers or callees.")
@click.option("--registry", metavar="URL", help="The npm registry to ask. Default: the source's, else npm's.")
@click.option("--index-url", metavar="URL", help="The Python index to ask. Default: the source's, else pip's.")
@trust_project_option
@click.option("--exit-code", is_flag=True, help="Exit with 1 if there is any difference.")
@record_options()
@with_locations
async def diff(
    locations: Locations,
    a: str,
    b: str | None,
    only: tuple[str, ...],
    patch: bool,
    paths: tuple[str, ...],
    raw: bool,
    wheel: str | None,
    callers: bool,
    registry: str | None,
    index_url: str | None,
    trust_project: bool,
    exit_code: bool,
    output_format: str,
    limit: int,
) -> int:
    """Show what B adds, changes, moves and removes against A; with --patch, line by line.

    Each side is a release's purl, a local directory, SOURCE, or SOURCE@WHEN for a source as it was. A release that is
    not in the index is read from its registry, and one purl alone is compared with nothing. Between releases, versions
    and ABI tags in names are no difference, and files are paired across a bundler's hashes. Write ./NAME for a
    directory that is named like a source.

    \b
    Examples:
      listwatch diff pkg:pypi/requests@2.32.3 pkg:pypi/requests@2.32.4
      listwatch diff pkg:npm/ms@2.1.2 pkg:npm/ms@2.1.3 --patch index.js
      listwatch diff pkg:npm/ms@2.1.3 node_modules/ms --exit-code
      listwatch diff mirror@7d mirror
    """
    if b is None and not names_release(a):
        raise click.UsageError("give a second side: only a release is compared with nothing")
    if only and not (patch or paths or raw):
        raise click.UsageError(f"there are two sides, and {only[0]!r} is a third: a path needs --patch")
    options = asked_patch(patch, (*paths, *only), raw)
    request = DiffRequest(None if b is None else a, a if b is None else b, wheel, callers, options)
    asked = comparing.RegistriesToAsk(registry, index_url, trust_project=trust_project)
    result = await comparing.diff(locations, request, asked)
    if result.patch:
        _write_patch(result, result.patch, output_format, limit)
    else:
        _write_rows(result, output_format, limit)
    problems = result.patch.problems if result.patch else []
    for remark in result.notes:
        note(f"Note: {remark}")
    for problem in problems:
        note(f"Error: {problem}")
    return int(bool(problems) or (exit_code and bool(result.rows)))


def _write_patch(result: Diff, patch: Patch, output_format: str, limit: int) -> None:
    if output_format != "table":
        write_records((file.to_json() for file in patch.files), output_format, PATCH_KEYS, limit=limit)
        return
    note(patch.heading)
    # What the files do not show, such as an install script that only the registry's metadata has.
    for row in result.rows:
        if row.entry.kind == "hook" and row.after and (script := row.after.attrs.get("script")):
            note(f"# {row.type} install script {row.after.key}: {script}")
    write_patches([patch])
    if not patch.files and result.rows:
        note("No file that differs is among those asked for.")
    note(_summary(result))
    if altered := sum(1 for file in patch.files if file.is_altered):
        files = counted(altered, "file")
        note(f"Note: `git apply` passes over {files} whose lines were cut or spelled out. --raw gives them exactly.")


def _write_rows(result: Diff, output_format: str, limit: int) -> None:
    if is_table := output_format == "table":
        note(f"--- {result.a or 'nothing'}")
        note(f"+++ {result.b}")
    records = (
        row.to_json() | {"growth": growth(row.before, row.after)} if is_table else row.to_json() for row in result.rows
    )
    write_records(records, output_format, _KEYS, _columns(result), limit=limit)
    if is_table:
        note(_summary(result))


def _columns(result: Diff) -> list[Column]:
    several = any(
        len({it.listing for row in result.rows if (it := getattr(row, side))}) > 1 for side in ("before", "after")
    )
    return [
        Column("type", shrink="never", colour=lambda row: _COLOURS[row["type"]]),
        Column("kind", shrink="never"),
        Column("listing", lambda row: _entry(row)["listing"] if several else None, shrink="drop", colour="dim"),
        Column("entry", lambda row: _entry(row)["name" if row["kind"] == "release" else "key"]),
        Column("size", lambda row: row["growth"] or None, right=True, shrink="never"),
        Column("detail", _detail, shrink="wrap"),
    ]


def _entry(row: Record) -> Record:
    return cast(Record, row["after"] or row["before"])


def _detail(row: Record) -> str | None:
    before, after = row["before"], row["after"]
    if not (before and after):
        attrs = _entry(row)["attrs"]
        return attrs.get("script") or attrs.get("value") if row["kind"] in ("hook", "entry_point") else None
    if row["type"] == "moved" or "key" in row["fields"]:
        return f"was {before['key']}"
    old, new = before["attrs"], after["attrs"]
    changes = [(name, old.get(name), new.get(name)) for name in row["fields"] if name in old or name in new]
    changes += [("time", before["modified"], after["modified"])] * ("modified" in row["fields"])
    return "; ".join(f"{name}: {_shown(*values)}" for name, *values in changes)


def _shown(old: Any, new: Any) -> str:
    if not (isinstance(old, list | None) and isinstance(new, list | None)):
        return " → ".join("none" if it is None else str(it) for it in (old, new))
    lost, gained = list_difference(old or [], new or [], str)
    return ", ".join([*(f"+{it}" for it in gained), *(f"-{it}" for it in lost)])


def _summary(result: Diff) -> str:
    counts = Counter[str](row.type for row in result.rows)
    if not counts:
        return "No differences."
    size = f"; {signed_size(result.size_difference, result.size_exact)} in all" if result.size_difference else ""
    return ", ".join(f"{counts[name]:,} {name}" for name in _COLOURS if counts[name]) + size
