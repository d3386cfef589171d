"""A review as text, records or Markdown, and its progress on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from listwatch.cli.output.alerts import reason_lines, write_alerts
from listwatch.cli.output.records import note
from listwatch.cli.output.tables import has_colour
from listwatch.model.alert import Alert
from listwatch.model.review import REVIEWED_FILE, Review, Unjudged
from listwatch.present.review import change_headline, markdown, verdict
from listwatch.text.strings import printable


@contextmanager
def reading_progress() -> Iterator[Callable[[int, int], None]]:
    """Gives the function that is told how many packages have been read, of how many."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("Reading packages", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def write_review(review: Review, output_format: str) -> None:
    """With records on stdout, what is no alert goes to stderr."""
    if output_format == "markdown":
        click.echo(markdown(review), nl=False)
        note(verdict(review))
        return
    if output_format == "table":
        blocks = [*map(_alert_lines, review.alerts), *map(_unjudged_lines, review.unjudged)]
        click.echo("".join("\n".join(lines) + "\n\n" for lines in blocks), nl=False, color=has_colour())
    else:
        write_alerts(review.alerts, output_format)
        for subject, reason in review.unjudged:
            note(f"Not judged: {subject}: {reason}" if subject else f"Not judged: {reason}")
    for text in review.notes:
        note(f"Note: {text}.")
    (click.echo if output_format == "table" else note)(verdict(review))
    if review.open_alerts:
        note(f"Once you have looked and agree, --accept records that in {REVIEWED_FILE}.")
    if review.unjudged:
        note("A package that is private or cannot be read can be left out with --skip NAME.")


def _alert_lines(alert: Alert) -> list[str]:
    level = "ACCEPTED" if alert.acknowledged else alert.level.upper()
    heading = f"{level}  {printable(change_headline(alert))}"
    lines = [click.style(heading, fg="red" if level == "HIGH" else None, bold=True), *reason_lines(alert)]
    return lines + [f"    note: {printable(alert.note or '')}"] * bool(alert.note)


def _unjudged_lines(item: Unjudged) -> list[str]:
    heading = click.style(f"NOT JUDGED  {printable(item.subject)}".strip(), fg="yellow", bold=True)
    return [heading, f"    why: {printable(item.reason)}"]
