"""What `search` and `changes` share: a query as arguments, times as options, and counts as records."""

import shlex
from datetime import datetime

import click

from listwatch.cli.output.records import write_records
from listwatch.cli.output.tables import Column
from listwatch.query.fields import FIELDS, SYNTAX
from listwatch.service.searching import Counts
from listwatch.text.strings import printable
from listwatch.text.times import parse_as_of, parse_when


class QueryCommand(click.Command):
    """Takes "-word" for a term of the query, and ends its help with the query language."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with_value = {
            name
            for param in self.params
            if isinstance(param, click.Option) and not param.is_flag
            for name in param.opts
        }
        options: list[str] = []
        terms: list[str] = []
        remaining = iter(args)
        for arg in remaining:
            if arg == "--":
                terms += remaining
            elif arg in with_value:
                value = next(remaining, None)
                if value is None:
                    return super().parse_args(ctx, [*options, arg])
                options += [arg, value]
            elif arg == "--hash" or arg.startswith(("--hash=", "--hash ")):
                # As pasted from a requirements file.
                terms.append(arg)
            elif arg.startswith("--") or arg in ctx.help_option_names:
                options.append(arg)
            else:
                terms.append(arg)
        return super().parse_args(ctx, [*options, "--", *terms] if terms else options)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Queries"):
            formatter.write_dl([(form.example, form.meaning) for form in SYNTAX])
        with formatter.section("Fields"):
            fields = [field for field in FIELDS if self.name == "changes" or not field.changes_only]
            formatter.write_dl([(", ".join([field.name, *field.aliases]), field.description) for field in fields])


def when(_: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    """The callback of an option that takes a time."""
    parse = parse_as_of if option.name == "at" else parse_when
    try:
        return None if text is None else parse(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def did_you_mean(query: str) -> str:
    """A question that spells the query as a shell takes it."""
    return f"Did you mean {printable(shlex.quote(query))}?"


def write_counts(field: str, counts: Counts, output_format: str, limit: int) -> int:
    columns = [
        Column("count", lambda row: f"{row['count']:,}", right=True, shrink="never"),
        Column(field, lambda row: "(none)" if row["value"] is None else row["value"]),
    ]
    records = ({"value": value, "count": count} for value, count in counts)
    return write_records(records, output_format, ("value", "count"), columns, limit=limit)
