"""Alerts as records. In a table each has a heading, and a line for each reason."""

import shlex
import sys
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby

import click

from listwatch.cli.output.records import write_records
from listwatch.cli.output.tables import has_colour
from listwatch.model.alert import Alert, Waiting
from listwatch.present.alerts import affected_sources, evidence_command, headline
from listwatch.text.strings import counted, printable
from listwatch.text.times import rfc3339

_KEYS = tuple(Alert("", None, []).to_json())
_PROBLEMS_SHOWN = 5


def write_alerts(alerts: Sequence[Alert], output_format: str) -> None:
    if output_format != "table":
        write_records((alert.to_json() for alert in alerts), output_format, _KEYS)
        return
    for number, alert in enumerate(alerts):
        click.echo("\n" * bool(number) + "\n".join(_lines(alert)), color=has_colour())
    sys.stdout.flush()


def waiting_lines(waiting: Sequence[Waiting]) -> list[str]:
    """For each source, how many releases are not judged yet, and why the first few could not be."""
    lines = []
    for source, group in groupby(waiting, key=lambda it: it.source):
        own = list(group)
        lines.append(f"{source}: {counted(len(own), 'release')} not judged yet, waiting for its next crawl.")
        unread = [it for it in own if it.problem]
        lines += [f"    {printable(it.subject)}: {printable(it.problem)}" for it in unread[:_PROBLEMS_SHOWN]]
    return lines


def reason_lines(alert: Alert) -> list[str]:
    rules = (it.rule if it.level == alert.level else f"{it.rule} ({it.level})" for it in alert.reasons)
    return [f"    {rule}: {printable(reason.text)}" for rule, reason in zip(rules, alert.reasons, strict=True)]


def _lines(alert: Alert) -> list[str]:
    colour = "red" if alert.level == "high" and not alert.acknowledged else None
    heading = click.style(f"{alert.id}  {alert.level.upper()}  {printable(headline(alert))}", fg=colour, bold=True)
    when = _minute(alert.at) if alert.at else ""
    lines = [heading + click.style(f"  {printable(alert.source)}, {when}", dim=True), *reason_lines(alert)]
    if len(alert.affects) > 1:
        lines.append(f"    affects: {printable(affected_sources(alert))}")
    if alert.ended_at:
        lines.append(f"    undone or overwritten on {_minute(alert.ended_at)}")
    if settled := alert.approved_at or alert.acknowledged_at:
        lines.append(f"    {'approved' if alert.approved else 'acknowledged'} on {_minute(settled)}")
    lines += [f"    note of {_minute(note.at)}: {printable(note.text)}" for note in alert.notes]
    if alert.level == "high" and not alert.acknowledged:
        lines.append(click.style(f"    see: {printable(shlex.join(evidence_command(alert)))}", dim=True))
    return lines


def _minute(moment: datetime) -> str:
    return f"{rfc3339(moment)[:16].replace('T', ' ')} UTC"
