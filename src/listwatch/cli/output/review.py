"""A review as text, records or Markdown, and its progress on a terminal."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click

from listwatch.cli.output.alerts import reason_lines, write_alerts
from listwatch.cli.output.patch import write_patches
from listwatch.cli.output.records import note, write_records
from listwatch.cli.output.tables import has_colour
from listwatch.model.alert import Alert
from listwatch.model.entry import package_of
from listwatch.model.review import REVIEWED_FILE, Review
from listwatch.present.review import alert_headline, change_cells, markdown, verdict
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


def write_review(review: Review, output_format: str, evidence: Sequence[str] = ()) -> None:
    """With records on stdout, what is no alert goes to stderr. `evidence` names the commands that show more."""
    if output_format == "markdown":
        click.echo(markdown(review, evidence), nl=False)
        note(verdict(review))
        return
    if output_format == "table":
        blocks = [*(_alert_lines(review, alert) for alert in review.alerts), *_unjudged_blocks(review)]
        if review.passed:
            blocks += _change_blocks(review)
        click.echo("".join("\n".join(lines) + "\n\n" for lines in blocks), nl=False, color=has_colour())
        write_patches(review.patches, with_headings=True)
    else:
        _write_records(review, output_format)
        for subject, reason in review.unjudged:
            note(f"Not judged: {subject}: {reason}" if subject else f"Not judged: {reason}")
    for text in review.notes:
        note(f"Note: {text}.")
    (click.echo if output_format == "table" else note)(verdict(review))
    for line in evidence:
        note(line)
    if review.open_alerts:
        note(f"Once you have looked and agree, --accept records that in {REVIEWED_FILE}.")
    if any(subject for subject, _ in review.unjudged):
        note("For a private package, name its registry in the installer's settings. --skip NAME leaves one unjudged.")


def _write_records(review: Review, output_format: str) -> None:
    if not review.patches:
        write_alerts(review.alerts, output_format)
        return
    texts = defaultdict[str | None, str](str)
    for patch in review.patches:
        texts[package_of(patch.b)] += patch.text
    write_records((alert.to_json() | {"patch": texts[alert.package]} for alert in review.alerts), output_format, ())


def _alert_lines(review: Review, alert: Alert) -> list[str]:
    level = "ACCEPTED" if alert.acknowledged else alert.level.upper()
    heading = f"{level}  {printable(alert_headline(review, alert))}"
    lines = [click.style(heading, fg="red" if level == "HIGH" else None, bold=True), *reason_lines(alert)]
    return lines + [f"    note: {printable(it.text)}" for it in alert.notes]


def _unjudged_blocks(review: Review) -> Iterator[list[str]]:
    """One block for each reason, since one setting may keep hundreds of packages from being judged."""
    subjects: dict[str, list[str]] = {}
    for subject, reason in review.unjudged:
        subjects.setdefault(reason, []).append(subject)
    for reason, named in subjects.items():
        heading = click.style(f"NOT JUDGED  {printable(', '.join(named))}".strip(), fg="yellow", bold=True)
        yield [heading, f"    why: {printable(reason)}"]


def _change_blocks(review: Review) -> Iterator[list[str]]:
    """For each lock, a table of what changed."""
    for lock in review.locks:
        rows = [list(map(printable, change_cells(it))) for it in review.changes if it.lock == lock]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        if lines:
            yield [click.style(printable(lock), bold=True), *lines]
