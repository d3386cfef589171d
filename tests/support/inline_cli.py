"""Running the real command line in the test's own process, which spares each command the time to start."""

import os
import subprocess
from contextlib import chdir

from click.testing import CliRunner

from listwatch.cli import listwatch
from tests.support.cli import Cli


class InlineCli(Cli):
    def run(self, *args, status=0, stdin=""):
        env = dict.fromkeys(os.environ) | self.env
        with chdir(self.folder):
            done = CliRunner().invoke(listwatch, [*map(str, args)], stdin, env, catch_exceptions=False)
        assert status is None or done.exit_code == status, f"exit {done.exit_code}\n{done.output}"
        return subprocess.CompletedProcess(args, done.exit_code, done.stdout, done.stderr)
