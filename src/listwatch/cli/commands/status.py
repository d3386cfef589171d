"""`listwatch status` and `listwatch check`, which say how things stand."""

import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

import click

from listwatch.cli.context import complete_source, with_locations
from listwatch.cli.output.records import note, record_options, write_records
from listwatch.cli.output.tables import Column
from listwatch.config.loading import Config
from listwatch.config.writing import source_schema
from listwatch.errors import ConfigError, NoIndex, UsageError
from listwatch.extract.registry import known_types, options_model
from listwatch.model.report import RateInForce, SourceStatus, TargetStatus
from listwatch.present.progress import progress_text, rate_text
from listwatch.service import notifying
from listwatch.service.status import ALL_PROBLEMS, check_config, indexed_sources, with_configuration, with_rates
from listwatch.service.workspace import Locations
from listwatch.text.strings import counted, printable
from listwatch.text.times import format_age

_PROBLEMS_SHOWN = 20
_NAMES_SHOWN = 5
_COLOURS = {"ok": "green", "failing": "red", "broken": "red", "partial": "yellow", "held": "yellow", "disabled": "dim"}
_COLOURS |= dict.fromkeys(("overdue", "unwatched", "refused"), "yellow")


@click.command("status", short_help="Show how each source is doing.")
@click.argument("names", nargs=-1, metavar="[SOURCE]...", shell_complete=complete_source)
@click.option("--targets", "only_targets", is_flag=True, help="Show only the notification targets, in any format.")
@record_options()
@with_locations
async def status(
    locations: Locations, names: tuple[str, ...], only_targets: bool, output_format: str, limit: int
) -> None:
    """Show each source's state, last success, next run and counts, and each failing page with its reason.

    A crawl that is under way shows its pages and time left. A source that you name also shows its rate.

    The table is followed by each notification target's backlog and last error.

    \b
    Examples:
      listwatch status
      listwatch status mirror --format jsonl
      listwatch status --targets --format jsonl
    """
    config = locations.read_config()
    for problem in [*config.problems, *config.warnings]:
        note(problem)
    if only_targets:
        if names:
            raise UsageError("--targets shows every notification target, and takes no source's name")
        _show_targets(await _targets(locations, config), output_format, limit)
        return
    brief = output_format == "table" and not names
    indexed = await indexed_sources(locations, problems=_PROBLEMS_SHOWN if brief else ALL_PROBLEMS)
    statuses = with_rates(with_configuration(indexed, config, names), config)
    if not statuses:
        note("There are no sources yet. Start with `listwatch add URL`.")
    keys = list(SourceStatus("", "").to_json())
    shown = write_records((it.to_json() for it in statuses), output_format, keys, _COLUMNS, limit=limit)
    if output_format == "table":
        for each in statuses[:shown]:
            _list_details(each, brief=brief)
    if brief and (targets := await _targets(locations, config)):
        click.echo()
        _show_targets(targets, output_format, 0)


async def _targets(locations: Locations, config: Config) -> list[TargetStatus]:
    try:
        async with locations.open(create=False) as workspace:
            return await notifying.targets(replace(workspace, config=lambda: config))
    except NoIndex:
        return [TargetStatus(target.name) for target in config.settings.notify]


def _show_targets(targets: list[TargetStatus], output_format: str, limit: int) -> None:
    keys = list(TargetStatus("").to_json())
    write_records((it.to_json() for it in targets), output_format, keys, _TARGET_COLUMNS, limit=limit)
    if output_format == "table" and any(it.set_aside for it in targets):
        click.echo("\n`listwatch set-aside` shows the refused messages, and sends them again with --resend.")


def _list_details(source: SourceStatus, *, brief: bool) -> None:
    lines = [str(problem) for problem in source.problems]
    crawl = source.last_crawl
    if crawl and crawl.failed > len(lines) >= _PROBLEMS_SHOWN:
        lines.append(f"and {crawl.failed - len(lines):,} more: see `listwatch status {source.name}`")
    if source.held:
        lines.append(
            f"{source.held:,} removals are held until a complete crawl agrees, or is run with --accept-removals"
        )
    if source.state == "overdue":
        lines.append("no daemon crawled it when it was due: see that one runs, and its log")
    if source.crashes:
        lines.append(f"the process died during the last {source.crashes:,} of its crawls")
    lines += source.gaps
    if source.progress:
        lines.append(progress_text(source.progress))
    if source.rate and (source.progress or not brief or _is_slowed_by_another(source.rate, source.name)):
        lines.append(rate_text(source.rate, source.name))
    if not brief and (quick := source.last_quick_crawl) and quick.finished:
        lines.append(f"{format_age(quick.finished)}: {quick.summary()}")
    if lines:
        click.echo(f"\n{printable(source.name)}:\n" + "\n".join(f"  {printable(line)}" for line in lines))


def _is_slowed_by_another(rate: RateInForce, source: str) -> bool:
    return rate.set_by not in (source, "default", "[defaults]")


def _age(key: str) -> Any:
    return lambda record: record[key] and format_age(datetime.fromisoformat(record[key]))


def _last_crawl(record: Mapping[str, Any]) -> str | None:
    counts = [f"{record[name]:,} {name}" for name in ("added", "changed", "removed", "held", "failed") if record[name]]
    return record["last_crawl"] and (", ".join(counts) or "no changes")


_COLUMNS = (
    Column("source"),
    Column("type", shrink="drop"),
    Column("state", shrink="never", colour=lambda record: _COLOURS.get(record["state"])),
    Column("entries", lambda record: f"{record['entries']:,}", right=True, shrink="never"),
    Column("pages", lambda record: f"{record['pages']:,}", right=True, shrink="drop"),
    Column("last success", _age("last_success"), shrink="never"),
    Column("last quick", _age("last_quick_crawl"), shrink="drop"),
    Column("next run", _age("next_run"), shrink="never"),
    Column("last crawl", _last_crawl, shrink="end"),
)
_TARGET_COLUMNS = (
    Column("target"),
    Column("state", shrink="never", colour=lambda record: _COLOURS.get(record["state"])),
    Column("backlog", lambda record: f"{record['backlog']:,}", right=True, shrink="never"),
    Column("set aside", lambda record: f"{record['set_aside']:,}", right=True, shrink="never"),
    Column("when", _age("last_error_at"), shrink="drop"),
    Column("last error", lambda record: record["last_error"], shrink="wrap"),
)


@click.command("check", short_help="Validate the configuration.")
@click.option("--schema", is_flag=True, help="Print the JSON Schema of source files, for editors.")
@with_locations
async def check(locations: Locations, schema: bool) -> int:
    """Validate listwatch.toml and every source file, reporting all faults at once.

    Nothing is fetched but the list of a whole index that is new or was edited, to say what its first crawl will cost.

    \b
    Examples:
      listwatch check
      listwatch check --schema > source.schema.json
    """
    if schema:
        _print_schema()
        return 0
    config, faults, unread = check_config(locations)
    for line in [*config.warnings, *unread]:
        note(line)
    if faults:
        raise ConfigError(*faults)
    from listwatch.service.sources import first_crawl_costs

    for line in await first_crawl_costs(locations, config):
        note(line)
    _note_rates(config)
    disabled = sum(not source.enabled for source in config.sources.values())
    sources = counted(len(config.sources), "source") + (f" ({disabled} disabled)" if disabled else "")
    if config.sources:
        note(f"{locations.config_directory}: {sources}, all valid.")
    else:
        note(f"{locations.config_directory}: no sources yet. Start with `listwatch add URL`.")
    return int(bool(unread))


def _note_rates(config: Config) -> None:
    """Say whose rate is in force, in one line for all the sources that have the same."""
    sharing: dict[RateInForce, list[str]] = {}
    for source in with_rates(with_configuration([], config), config):
        if source.rate and source.rate.rate and source.state != "disabled":
            sharing.setdefault(source.rate, []).append(source.name)
    for rate, names in sharing.items():
        shown = ", ".join(names[:_NAMES_SHOWN]) + (
            f" and {len(names) - _NAMES_SHOWN} more" if names[_NAMES_SHOWN:] else ""
        )
        note(f"{shown}: {rate_text(rate, names[0] if len(names) == 1 else '')}")


def _print_schema() -> None:
    models = {}
    for name in known_types():
        try:
            models[name] = options_model(name)
        except ConfigError as error:
            note(str(error))
    click.echo(json.dumps(source_schema(models), indent=2))
