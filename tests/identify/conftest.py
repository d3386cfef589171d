import json
import os
import sys
from pathlib import Path

import pytest

from tests.support.identifying import Project, code, script
from tests.support.installs import Registries, build_tarball, installer_environment
from tests.support.server import Server
from tests.support.simple_index import build_wheel


@pytest.fixture
def registries():
    found = Registries()
    for version in ("1.0.0", "2.0.0"):
        files = {"tide/__init__.py": code(f"tide {version}"), "tide/_vendor/moon-0.1.dist-info/METADATA": "Name: moon"}
        commands = "[console_scripts]\nflood = tide:run\n"
        found.add(*build_wheel("tide", version, files, requires=["salt"], entry_points=commands))
        found.add(*build_wheel("tide", version, files | {"tide/win.py": code("w")}, tag="cp27-cp27m-win32"))
        found.publish(build_tarball("salt", version, {"index.js": script(f"salt {version}")}, bin="index.js"))
    found.add(*build_wheel("salt", "1.0", {"salt.py": code("salt"), "salt.pth": "import sys  # it ships one\n"}))
    files = {
        "index.js": script("tide"),
        "cli.js": script("cli").replace("\n", "\r\n"),
        "ebb.sh": "#!/bin/sh -e\necho the tide is going out\n",
        "fixture/package.json": json.dumps({"name": "fixture", "version": "9.9.9"}),
        "node_modules/kelp/package.json": json.dumps({"name": "kelp", "version": "0.1.0"}),
    }
    needs = {"dependencies": {"salt": "1.0.0"}, "bin": {"flood": "cli.js", "ebb": "ebb.sh"}}
    found.publish(build_tarball("@sea/tide", "1.0.0", {k: v for k, v in files.items() if "kelp" not in k}, **needs))
    found.publish(
        build_tarball(
            "reef",
            "1.0.0",
            files | {"index.js": script("reef")},
            bundleDependencies=["kelp"],
            dependencies={"kelp": "0.1.0"},
        )
    )
    found.publish(build_tarball("moon", "1.0.0", {"index.js": script("moon")}))
    found.publish(build_tarball("moon", "1.1.0", {"index.js": script("a later moon")}))
    return found


@pytest.fixture
def project(registries, tmp_path):
    with Server(registries) as site:
        made = Project(tmp_path / "app", tmp_path / "index.db")
        made.site = site
        made.env = installer_environment(tmp_path / "home", site.url) | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "LISTWATCH_CONFIG": str(made.config),
            "LISTWATCH_DB": made.location,
        }
        yield made
