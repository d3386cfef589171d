"""A project whose lock files are reviewed against a PackageSite."""

import base64
import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.cli import Cli
from tests.support.incidents import DEPENDENCIES, HOOK, PTH, npm, wheel
from tests.support.locks import FORMATS, write_lock
from tests.support.package_site import PackageSite
from tests.support.programs import require

#: In each ecosystem, tide 1.4.1 is an ordinary patch, and 1.4.2 gains a hook. Rush has always had one.
RELEASES = [
    *DEPENDENCIES,
    *(make("tide", version) for make in (npm, wheel) for version in ("1.4.0", "1.4.1")),
    npm("tide", "1.4.2", **HOOK),
    wheel("tide", "1.4.2", **PTH),
]


USER, PASSWORD, TOKEN = "ann", "made-up-password", "made-up-token"
BASIC = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()


class PrivateSite(PackageSite):
    """Answers only to TOKEN, or to USER with PASSWORD. `logins` has each request's Authorization header."""

    def __init__(self, releases=()):
        super().__init__(releases)
        self.logins = []

        class Handler(self.RequestHandlerClass):
            def do_GET(self):  # noqa: N802
                self.server.logins.append(login := self.headers.get("Authorization"))
                if login in (f"Bearer {TOKEN}", f"Basic {BASIC}"):
                    return super().do_GET()
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="private"')
                self.send_header("Content-Length", "0")
                return self.end_headers()

        self.RequestHandlerClass = Handler


def current_program(name):
    """One of the newest installers, which lie apart from those on the PATH since they have the same names."""
    folder = os.environ.get("LISTWATCH_TEST_INSTALLERS", "")
    return Path(require(shutil.which(name, path=folder), f"the current {name}"))


class Checkout(Cli):
    def __init__(self, folder, site, location=None):
        super().__init__(folder, location or folder / "index.db")
        self.site = site
        self.env |= {"npm_config_registry": f"{site.url}/registry/", "PIP_INDEX_URL": f"{site.url}/simple/"}

    def lock(self, name, *pins, side=""):
        """Write a lock file of releases named as "tide@1.4.0", and give its path within the project."""
        kind = FORMATS[name][0]
        own = [it for it in self.site.releases if it["type"] == kind and f"{it['name']}@{it['version']}" in pins]
        return write_lock(self.folder / side, name, self.site, own).relative_to(self.folder)

    def change(self, name, before, after):
        """The paths of a base and a lock with one version of tide each, beside a package that stays."""
        sides = (("old", before), ("new", after))
        return [self.lock(name, f"tide@{version}", "reed@2.0.0", side=side) for side, version in sides]

    def write(self, path, content):
        """`content` is text, or a value to be written as JSON."""
        (file := self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def without_registries(self, home):
        """Leave the choice of registries to the files of the project, and of a user who lives in `home`."""
        home.mkdir(exist_ok=True)
        for name in ("npm_config_registry", "npm_config_userconfig", "PIP_INDEX_URL", "XDG_CONFIG_HOME"):
            self.env.pop(name, None)
        self.env["HOME"] = str(home)

    def edit(self, path, old, new):
        text = (self.folder / path).read_text()
        assert old in text
        (self.folder / path).write_text(text.replace(old, new))

    def high(self, *args, status=1):
        """By package, the rules of the high reasons that a review gives."""
        alerts = map(json.loads, self.run("review", *args, "--format", "jsonl", status=status).stdout.splitlines())
        return {
            alert["package"].partition("/")[2]: sorted({it["rule"] for it in alert["reasons"] if it["level"] == "high"})
            for alert in alerts
            if alert["level"] == "high"
        }

    def git(self, *args):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *map(str, args)]
        subprocess.run(command, cwd=self.folder, env=self.env, check=True, capture_output=True)

    def commit(self, *paths):
        self.git("init", "-q")
        self.git("add", *paths)
        self.git("commit", "-qm", "Lock")
