"""A project folder with an install in it, and what `identify` says of that."""

import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from listwatch.identify.findings import SUSPECT
from tests.support.cli import Cli
from tests.support.installs import run
from tests.support.programs import require
from tests.support.releases import write_files
from tests.support.simple_index import unpack


def code(name):
    return f"print('what {name} alone would say')\n"


def script(name):
    return f"#!/usr/bin/env node\nconsole.log('what {name} alone would say')\n"


class Project(Cli):
    def tool(self, *command):
        if "/" not in command[0]:
            require(shutil.which(command[0], path=self.env["PATH"]), command[0])
        return run(command, self.folder, self.env)

    def suspects(self, *args, fetch=True):
        """The files that need a look. The exit status must say whether there are any."""
        done = self.run(
            "identify", *["--fetch"] * fetch, *args, "--exit-code", "--format", "jsonl", "--limit", "0", status=None
        )
        self.rows = {row["path"]: row for row in map(json.loads, done.stdout.splitlines())}
        found = {path: row["verdict"] for path, row in self.rows.items() if row["verdict"] in SUSPECT}
        assert done.returncode == bool(found), done.stderr
        return found

    @contextmanager
    def changed(self, path, change):
        """Put another file at `path` for a while, leaving alone any cache that the old one is linked with."""
        file, kept = self.folder / path, self.folder / "kept"
        old = file.read_text() if file.exists() and file.stat().st_size < 10**5 and file.name != "python" else ""
        if os.path.lexists(file):
            file.rename(kept)
        file.symlink_to(change) if isinstance(change, Path) else file.write_text(change(old))
        yield
        file.unlink()
        if os.path.lexists(kept):
            kept.rename(file)

    def shows(self, changes, *args):
        for path, change, verdict in changes:
            with self.changed(path, change):
                assert self.suspects(*args, fetch=False).get(path) == verdict, path


def unpacked(project, registries, name="tide-1.0.0-py3-none-any.whl"):
    write_files(project.folder / "site-packages", unpack(registries.files[name].data))
    return f"site-packages/{'-'.join(name.split('-')[:2])}.dist-info/METADATA"
