"""`listwatch check`."""

import json

import click

from listwatch.cli.context import Context, with_context
from listwatch.cli.output.records import note
from listwatch.config.loading import Config
from listwatch.config.schema import source_schema
from listwatch.errors import ConfigError, ListwatchError, QueryError
from listwatch.extract.registry import known_types, options_model
from listwatch.text.strings import counted


@click.command("check", short_help="Validate the configuration.")
@click.option("--schema", is_flag=True, help="Print the JSON Schema of source files, for editors.")
@with_context
async def command(context: Context, schema: bool) -> int:
    """Validate listwatch.toml and every source file, reporting all faults at once. Nothing is fetched.

    \b
    Examples:
      listwatch check
      listwatch check --schema > source.schema.json
    """
    if schema:
        _print_schema()
        return 0
    if context.given_config and not context.config_directory.is_dir():
        raise ConfigError(f"{context.config_directory} is not a directory")
    config = context.read_config()
    faults = [*config.problems, *(it for problems in config.broken.values() for it in problems)]
    faults += [*config.unusable.values(), *_faulty_targets(context, config)]
    unread = _unread_inputs(config)
    for line in [*config.warnings, *unread]:
        note(line)
    if faults:
        raise ConfigError(*faults)
    disabled = sum(not source.enabled for source in config.sources.values())
    sources = counted(len(config.sources), "source") + (f" ({disabled} disabled)" if disabled else "")
    if config.sources:
        note(f"{context.config_directory}: {sources}, all valid.")
    else:
        note(f"{context.config_directory}: no sources yet. Start with `listwatch add URL`.")
    return int(bool(unread))


def _print_schema() -> None:
    models = {}
    for name in known_types():
        try:
            models[name] = options_model(name)
        except ConfigError as error:
            note(str(error))
    click.echo(json.dumps(source_schema(models), indent=2))


def _faulty_targets(context: Context, config: Config) -> list[str]:
    from listwatch.query import parse_query

    faults = []
    for number, target in enumerate(config.settings.notify, 1):
        try:
            parse_query(target.query or "", changes=True)
        except QueryError as error:
            faults.append(f"{context.config_directory / 'listwatch.toml'}: notify[{number}].query: {error}")
    return faults


def _unread_inputs(config: Config) -> list[str]:
    """What the enabled sources could not use of the manifests that they follow."""
    from listwatch.crawl.plan import plan_for

    lines = []
    for name, source in config.sources.items():
        try:
            lines += [f"{name}: {it}" for it in plan_for(source).start.problems] if source.enabled else []
        except ListwatchError as error:
            lines.append(f"{name}: {error}")
    return lines
