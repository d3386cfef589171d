"""Running the real command line, as its own process."""

import json
import os
import subprocess
import sys
from pathlib import Path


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
        """The finished process, which must have ended with `status` (None: any) and without a traceback."""
        with self.start(*args, stdin=subprocess.PIPE) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=180)
            finally:
                process.kill()
        assert "Traceback" not in stderr, stderr
        assert status is None or process.returncode == status, f"exit {process.returncode}\n{stdout}{stderr}"
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    def records(self, *args, status=0):
        output = self.run(*args, "--format", "jsonl", "--limit", "0", status=status).stdout
        return [json.loads(line) for line in output.split("\n") if line]
