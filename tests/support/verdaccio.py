"""A real npm registry on loopback, with no uplink, and real npm to publish to it."""

import json
import os
import subprocess
from contextlib import contextmanager

from tests.support.programs import call, free_port, program, running


class Verdaccio:
    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        account = json.dumps({"name": "ann", "password": "a long password"}).encode()
        answer = call("PUT", f"{url}-/user/org.couchdb.user:ann", account, {"Content-Type": "application/json"})
        self.token = json.loads(answer)["token"]

    def npm(self, *args, cwd=None):
        """Run npm with no settings but this registry and its token."""
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "npm_config_userconfig": str(self.folder / "user.npmrc"),
            "npm_config_globalconfig": str(self.folder / "global.npmrc"),
            "npm_config_update_notifier": "false",
            f"npm_config_{self.url.removeprefix('http:')}:_authToken": self.token,
        }
        command = [program("npm"), *args, "--registry", self.url, "--ignore-scripts", "--no-audit"]
        done = subprocess.run(command, cwd=cwd or self.folder, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr

    def publish(self, name, version, files=None, **manifest):
        """Returns the folder that was published."""
        package = self.folder / "packages" / name / version
        manifest = json.dumps({"name": name, "version": version, **manifest})
        for path, text in {"package.json": manifest, **(files or {})}.items():
            (package / path).parent.mkdir(parents=True, exist_ok=True)
            (package / path).write_text(text)
        self.npm("publish", cwd=package)
        return package


@contextmanager
def verdaccio(folder):
    """A registry that shows nothing without a token."""
    port, users = free_port(), {"access": "$authenticated", "publish": "$authenticated", "unpublish": "$authenticated"}
    settings = {
        "storage": str(folder / "storage"),
        "auth": {"htpasswd": {"file": str(folder / "htpasswd")}},
        "uplinks": {},
        "packages": {"**": users},
        "web": {"enable": False},
    }
    (folder / "config.yaml").write_text(json.dumps(settings))
    command = [program("verdaccio"), "--config", folder / "config.yaml", "--listen", f"127.0.0.1:{port}"]
    url, env = f"http://127.0.0.1:{port}/", {"PATH": os.environ["PATH"], "HOME": str(folder)}
    with running(command, lambda: call("GET", f"{url}-/ping"), env=env):
        yield Verdaccio(folder, url)
