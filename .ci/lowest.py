"""Prints pip constraints that hold each dependency in pyproject.toml to its declared minimum."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = [names for extra, names in project["optional-dependencies"].items() if extra not in ("test", "lint")]
for requirements in (project["dependencies"], *extras):
    for requirement in requirements:
        match = re.match(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", requirement)
        if not match:
            sys.exit(f"{requirement} declares no minimum version")
        print(f"{match[1]}=={match[2]}")
