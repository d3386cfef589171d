import re
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from listwatch import __version__
from listwatch.cli import COMMANDS, listwatch

MANUAL = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()


def command_named(name):
    return listwatch.get_command(click.Context(listwatch), name)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_that_the_command_accepts(name):
    shown = CliRunner().invoke(listwatch, [name, "--help"], catch_exceptions=False).output
    examples = re.findall(rf"^ +listwatch {name}\b(.*?)(?: [|>] .*)?$", shown.partition("Example")[2], re.MULTILINE)
    assert examples
    command = command_named(name)
    for example in examples:
        arguments = shlex.split(re.sub(r"\$\(.*?\)", "output", example), comments=True)
        command.make_context(name, arguments).close()


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_has_every_option(name):
    [row] = re.findall(rf"^\| `{name}[ `].*", MANUAL, re.MULTILINE)
    given = [it for it in command_named(name).params if isinstance(it, click.Option)]
    options = {spelling for it in given for spelling in it.opts if spelling.startswith("--")}
    assert set(re.findall(r"--[a-z-]+", row)) == options - {"--config", "--db", "--format", "--limit"}


def test_the_group_lists_its_commands_and_suggests_the_nearest():
    runner = CliRunner()
    assert re.findall(r"^  ([a-z][a-z-]+)  ", runner.invoke(listwatch, ["-h"]).output, re.MULTILINE) == list(COMMANDS)
    assert __version__ in runner.invoke(listwatch, ["--version"]).output
    mistyped = runner.invoke(listwatch, ["serach"])
    assert (mistyped.exit_code, "Did you mean 'search'?" in mistyped.output) == (2, True)


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_their_own_script(shell):
    assert f"_LISTWATCH_COMPLETE={shell}_complete" in CliRunner().invoke(listwatch, ["completion", shell]).output


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
def test_bash_completes_commands_options_and_sources(cli):
    for name in ("mirror", "modules", "wheels"):
        cli.source(name)
    script = """
        eval "$(listwatch completion bash)"
        for line in "sta" "crawl --f" "crawl m" "--config nowhere crawl m"; do
            COMP_WORDS=(listwatch $line) COMPREPLY=()
            COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _listwatch_completion listwatch
            echo "${COMPREPLY[*]}"
        done
    """
    env = cli.env | {"PATH": f"{sysconfig.get_path('scripts')}:{cli.env['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["status", "--full", "mirror modules", ""], done.stderr
