"""Running the real command line."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from contextlib import chdir
from pathlib import Path

from click.testing import CliRunner

from listwatch.cli import listwatch


class Cli:
    """`listwatch` with a configuration folder and an index of its own."""

    def __init__(self, folder, location):
        self.folder = Path(folder)
        self.config = self.folder / "config"
        self.location = str(location)
        #: A program to run it under.
        self.prefix = []
        (self.config / "sources").mkdir(parents=True, exist_ok=True)
        inherited = {name: value for name, value in os.environ.items() if name != "PIP_INDEX_URL"}
        self.env = inherited | {"LISTWATCH_CONFIG": str(self.config), "LISTWATCH_DB": self.location}

    def source(self, name, text="", /, **keys):
        """Write a source file from keys with scalar or list values, followed by `text`."""
        file = self.config / "sources" / f"{name}.toml"
        file.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()) + text)
        return file

    def start(self, *args, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        command = [*self.prefix, sys.executable, "-m", "listwatch", *map(str, args)]
        return subprocess.Popen(command, env=self.env, cwd=self.folder, **options)

    def run(self, *args, status=0, stdin=""):
        """The finished command, which must have ended with `status` (None: any) and without a traceback.

        It runs in this process where it can, since starting Python costs more than most commands do.
        """
        if self.prefix or not _can_run_a_loop():
            return self.run_process(*args, status=status, stdin=stdin)
        env = dict.fromkeys(os.environ) | self.env
        with chdir(self.folder):
            done = CliRunner().invoke(listwatch, [*map(str, args)], stdin, env, catch_exceptions=False)
        return _checked(subprocess.CompletedProcess(args, done.exit_code, done.stdout, done.stderr), status)

    def run_process(self, *args, status=0, stdin=""):
        """As `run`, for a test that is about the process: its start, its signals or its standard streams."""
        with self.start(*args, stdin=subprocess.PIPE) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=180)
            finally:
                process.kill()
        return _checked(subprocess.CompletedProcess(args, process.returncode, stdout, stderr), status)

    def records(self, *args, status=0):
        output = self.run(*args, "--format", "jsonl", "--limit", "0", status=status).stdout
        return [json.loads(line) for line in output.split("\n") if line]


class ProcessCli(Cli):
    """Gives every command a process of its own."""

    run = Cli.run_process


def _checked(done, status):
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, f"exit {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def _can_run_a_loop():
    """A command starts an event loop and handles signals, so it needs the main thread, with no loop running."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return threading.current_thread() is threading.main_thread()
    return False
