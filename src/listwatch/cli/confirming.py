"""Asking before anything is deleted."""

import sys

import click

from listwatch.errors import UsageError

yes_option = click.option("--yes", "-y", is_flag=True, help="Delete without asking.")


def confirmed(yes: bool) -> bool:
    if yes:
        return True
    click.echo("Delete for good? [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer:
        click.echo(err=True)
        raise UsageError("nothing was deleted, since nobody answered: give --yes to go ahead")
    if answer.strip().lower() not in ("y", "yes"):
        click.echo("Nothing was deleted.", err=True)
        return False
    return True
