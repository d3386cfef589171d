"""`listwatch completion`."""

import click
from click.shell_completion import get_completion_class


@click.command("completion", short_help="Print a shell's completion script.")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and source names.

    \b
    Examples:
      eval "$(listwatch completion bash)"
      listwatch completion fish > ~/.config/fish/completions/listwatch.fish
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(context.find_root().command, {}, "listwatch", "_LISTWATCH_COMPLETE").source())
