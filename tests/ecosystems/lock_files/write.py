"""Has the real package managers write the files in this folder, against a registry on loopback.

    python -m tests.ecosystems.lock_files.write TOOLS [FOLDER...]

TOOLS is a folder in which these were run:

    npm install yarn1@npm:yarn@1 berry@npm:@yarnpkg/cli-dist@4 pnpm7@npm:pnpm@7 pnpm8@npm:pnpm@8 pnpm10@npm:pnpm@10 bun
    python -m venv py && py/bin/pip install uv pipenv poetry cyclonedx-bom
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.incidents import npm, wheel
from tests.support.package_site import PackageSite

#: Fixed, since the files hold the registry's address.
PORT = 48173
RELEASES = [
    npm("reed", "1.0.0", dependencies={}),
    npm("reed", "2.0.0", dependencies={}),
    npm("kelp", "1.10.0", peerDependencies={"@bog/moss": "*"}),
    npm("@bog/moss", "3.0.0-rc.1", dependencies={}),
    npm("sedge", "3.0.0", dependencies={}),
    npm("under_score", "1.0.0", dependencies={}),
    npm("fern", "0.1.0", dependencies={}),
    wheel("reed", "2.0.0", requires=()),
    wheel("reed", "2.0.0", requires=(), filename="reed-2.0.0.tar.gz"),
    wheel("sea-kelp", "1.10"),
]
PYPROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["Sea_Kelp"]\n'


def npm_project(site, member="1.0.0", reed="^1.0.0"):
    """An alias, a scope, a peer, two versions of one package, a workspace, and a tarball from elsewhere."""
    wanted = {"kelp": "^1.0.0", "@bog/moss": "3.0.0-rc.1", "grass": "npm:sedge@^3.0.0", "core": member}
    wanted["fern"] = f"{site.url}/elsewhere/fern.tgz"
    root = {"name": "app", "version": "1.0.0", "private": True, "workspaces": ["packages/*"], "dependencies": wanted}
    core = {"name": "core", "version": "1.0.0", "dependencies": {"reed": reed}}
    return {
        "package.json": json.dumps(root | {"devDependencies": {"under_score": "1"}}),
        "packages/core/package.json": json.dumps(core),
        ".npmrc": f"registry={site.url}/registry/\nupdate-notifier=false\naudit=false\nfund=false\n",
    }


def recipes(site, tools):
    """By folder: the project's files, the shell command, and the files to keep."""
    node, py, index = f"node {tools}/node_modules", f"{tools}/py/bin", f"{site.url}/simple/"
    plain, linked = npm_project(site), npm_project(site, "workspace:*")
    pnpm = linked | {"pnpm-workspace.yaml": "packages: [packages/*]\n"}
    catalog = npm_project(site, "workspace:*", "catalog:")
    catalog["pnpm-workspace.yaml"] = "packages: [packages/*]\ncatalog: {reed: ^1.0.0}\n"
    berry = f"npmRegistryServer: {site.url}/registry\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n"
    source = f'name = "own"\nurl = "{index}"\n'
    sboms = "npm sbom --sbom-format cyclonedx > bom.json && npm sbom --sbom-format spdx > app.spdx.json"
    found = {
        "npm": (plain, f"npm install && {sboms}", "package-lock.json bom.json app.spdx.json"),
        "npm-1": (plain, "npm install --lockfile-version 1", "package-lock.json package.json"),
        "yarn-1": (
            plain | {".yarnrc": f'registry "{site.url}/registry/"\ndisable-self-update-check true\n'},
            f"{node}/yarn1/bin/yarn.js install",
            "yarn.lock",
        ),
        "yarn-4": (linked | {".yarnrc.yml": berry}, f"{node}/berry/bin/yarn.js install", "yarn.lock"),
        "bun": (linked, f"{tools}/node_modules/.bin/bun install", "bun.lock"),
        "uv": (
            {"pyproject.toml": PYPROJECT},
            f"export UV_DEFAULT_INDEX={index}; {py}/uv lock && {py}/uv export --no-header -o requirements.txt"
            f" && {py}/uv export --no-header -o pylock.toml && {py}/uv export --format cyclonedx1.5 -o uv.cdx.json"
            f" && {py}/cyclonedx-py requirements requirements.txt --index-url {index} -o bom.json",
            "uv.lock requirements.txt pylock.toml uv.cdx.json bom.json",
        ),
        "poetry": (
            {"pyproject.toml": f"{PYPROJECT}[[tool.poetry.source]]\n{source}"},
            f"{py}/poetry lock",
            "poetry.lock",
        ),
        "pipenv": (
            {"Pipfile": f'[[source]]\n{source}verify_ssl = false\n[packages]\nSea_Kelp = "*"\n'},
            f"{py}/pipenv lock",
            "Pipfile.lock",
        ),
    }
    for major, files in ((7, pnpm), (8, pnpm), (10, catalog)):
        found[f"pnpm-{major}"] = (files, f"{node}/pnpm{major}/bin/pnpm.cjs install", "pnpm-lock.yaml")
    return found


class Site(PackageSite):
    def answer(self, path, query):
        return super().answer(path.replace("/elsewhere/fern.tgz", "/registry/fern/-/fern-0.1.0.tgz"), query)


def without_tool_links(text):
    """cyclonedx-py lists the home pages of its own parts, which say nothing of the project."""
    if '"cyclonedx-py"' not in text:
        return text
    document = json.loads(text)
    del document["metadata"]["tools"]
    return json.dumps(document, indent=2) + "\n"


def main(tools, *only):
    with Site(RELEASES, PORT) as site:
        # Whatever else a tool would ask for, such as its own updates, comes here too and is refused.
        proxies = {"http_proxy": site.url, "https_proxy": site.url, "no_proxy": "127.0.0.1"}
        settings = proxies | {name.upper(): value for name, value in proxies.items()}
        settings |= {"PATH": f"{tools}/py/bin:{os.defpath}", "PIP_CONFIG_FILE": os.devnull, "UV_NO_CONFIG": "1"}
        settings |= {"npm_config_registry": f"{site.url}/registry/"}
        for name, (files, command, kept) in recipes(site, tools).items():
            if only and name not in only:
                continue
            with tempfile.TemporaryDirectory() as home:
                project = Path(home, "app")
                for path, text in files.items():
                    (project / path).parent.mkdir(parents=True, exist_ok=True)
                    (project / path).write_text(text)
                done = subprocess.run(command, shell=True, cwd=project, env=settings | {"HOME": home}, check=False)
                print(f"{name}: exit {done.returncode}", flush=True)
                (folder := Path(__file__).parent / name).mkdir(exist_ok=True)
                for path in kept.split() * (done.returncode == 0):
                    (folder / path).write_text(without_tool_links((project / path).read_text()))


if __name__ == "__main__":
    main(*sys.argv[1:])
