"""The options that ask for the changed lines, and printing those."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import click

from listwatch.errors import UsageError
from listwatch.model.patch import ASIDE, Patch, PatchOptions

_Command = TypeVar("_Command", bound=Callable[..., Any])

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def patch_options(command: _Command) -> _Command:
    """Add --patch, --path and --raw, which the command receives as `patch`, `paths` and `raw`."""
    for option in (
        click.option("--raw", is_flag=True, help="As --patch, with nothing cut or spelled out. Not for a terminal."),
        click.option(
            "--path", "paths", metavar="PATH", multiple=True, help="As --patch, for this file, folder or glob."
        ),
        click.option("--patch", is_flag=True, help="Fetch the files that differ, and show their changed lines."),
    ):
        command = option(command)
    return command


def asked_patch(patch: bool, paths: Sequence[str], raw: bool) -> PatchOptions | None:
    if raw and sys.stdout.isatty():
        raise UsageError("--raw prints control characters as they are: send it to a file or a pipe")
    return PatchOptions.of(paths or patch, raw=raw)


def write_patches(patches: Iterable[Patch], *, with_headings: bool = False) -> None:
    """The text is written as UTF-8 whatever the locale, and with its own line endings, so that it can be applied."""
    sys.stdout.flush()
    for patch in patches:
        text = f"{patch.heading}\n{patch.text}\n" if with_headings else patch.text
        if sys.stdout.isatty():
            click.echo("\n".join(map(_coloured, text.split("\n"))), nl=False)
        else:
            click.echo(text.encode("utf-8", "surrogateescape"), nl=False)


def _coloured(line: str) -> str:
    if line.startswith(("#", "diff --git ")):
        return click.style(line, bold=True, fg="yellow" if line.startswith("#") else None)
    colour = _COLOURS.get(line.removeprefix(ASIDE)[:1])
    return click.style(line, fg=colour) if colour else line
