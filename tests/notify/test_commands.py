"""Targets that are programs, and what `check` says of targets."""

import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.autoindex import autoindex, render
from tests.support.daemon import until
from tests.support.server import Reply, Server, pages

ROOT = Path(__file__).parents[2]


def configure(cli, **keys):
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    (cli.config / "listwatch.toml").write_text(f"[[notify]]\n{lines}")


def test_a_program_gets_each_body_until_it_has_taken_it(cli, tree):
    script = cli.config / "take it"
    script.write_text('#!/bin/sh\necho noise\ntest -e ready || { echo "not ready" >&2; exit 3; }\ncat >> "$1"\n')
    script.chmod(0o755)
    configure(cli, command=["./take it", "$(bodies)"], events=["changes"])
    with Server(autoindex(tree)) as site:
        cli.source("site", type="directory", url=site.url)
        cli.run("crawl")
        tree["$(touch x); b.txt"] = 2
        assert "its program exited with 3: not ready" in cli.run("crawl", status=1).stderr
        (cli.config / "ready").touch()
        cli.run("crawl")
        cli.run("crawl")
    [body] = map(json.loads, (cli.config / "$(bodies)").read_text().splitlines())
    assert [change["entry"]["key"] for change in body["changes"]] == ["$(touch x); b.txt"]


def test_a_program_that_takes_too_long_is_ended_with_its_children(cli):
    def is_gone():
        status = Path(f"/proc/{(cli.config / 'child').read_text().strip()}/stat")
        try:
            return ") Z " in status.read_text()
        except (FileNotFoundError, ProcessLookupError):
            return True

    configure(cli, command=["sh", "-c", "sleep 60 & echo $! > child; wait"], timeout=1)
    assert "no answer within 1 s" in cli.run("notify-test", status=1).stderr
    until(is_gone)


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"command": ["no-such-program"]}, "its program is not on the PATH"),
        ({"command": ["sh -c true"]}, "there is no shell"),
        ({"command": ["./listwatch.toml"]}, "is not executable"),
        ({"command": "sh -c true"}, "must be a list of a program and its arguments"),
        ({"command": ["sh"], "url": "https://example.org/"}, "either `url` or `command`"),
        ({"query": "a"}, "either `url` or `command`"),
        ({"url": "https://example.org:port/"}, "its `url` is not valid"),
        ({"url": "htps://example.org/"}, "Apprise does not understand"),
        ({"url": "https://example.org/", "events": []}, "`events` is empty"),
    ],
)
def test_check_refuses_a_target_that_cannot_work(cli, keys, says):
    configure(cli, **keys)
    assert says in cli.run("check", status=2).stderr


@pytest.mark.parametrize(
    ("script", "status", "says"),
    [
        (b"#! /bin/sh -e\ncat\n", 0, "no sources yet"),
        (b"cat\n", 2, "has no first line such as"),
        (b"#!\ncat\n", 2, "has no first line such as"),
        (b"\xef\xbb\xbf#!/bin/sh\ncat\n", 2, "byte order mark"),
        (b"#!/usr/bin/env sh\r\ncat\r\n", 2, "line ends of Windows"),
        (b"#!/no/such/python\n", 2, "interpreter, /no/such/python, is missing"),
    ],
)
def test_check_refuses_a_script_that_the_system_could_not_start(cli, script, status, says):
    (cli.config / "hook").write_bytes(script)
    (cli.config / "hook").chmod(0o755)
    configure(cli, command=["./hook"])
    assert says in cli.run("check", status=status).stderr


@pytest.mark.parametrize("keys", [{"command": ["sh"]}, {"url": "https://ann:pw@example.org/"}, {"url": "json://a"}])
def test_check_accepts_a_target_that_can(cli, keys):
    configure(cli, **keys)
    cli.run("check")


def test_the_recipe_downloads_new_files_and_refuses_a_wrong_one(cli):
    def publish(**files):
        sums = "".join(f"{hashlib.sha256(body).hexdigest()}  {name}.tgz\n" for name, body in files.items())
        listed = {f"{name}.tgz": len(body) for name, body in files.items()}
        served.update({f"/{name}.tgz": Reply(body) for name, body in files.items()})
        served.update({"/": render("/", listed | {"SHA256SUMS": len(sums)}), "/SHA256SUMS": Reply(sums, 200, None)})

    recipe = re.search(r"```toml\n([^`]*download_new_files[^`]*)```", (ROOT / "docs/notifications.md").read_text())[1]
    (cli.config / "listwatch.toml").write_text(recipe.replace("/srv/downloads", "downloads"))
    shutil.copy(ROOT / "examples/download_new_files.py", cli.config)
    cli.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{cli.env['PATH']}"
    served, folder = {}, cli.config / "downloads/mirror"
    with Server(pages(served)) as site:
        cli.source("mirror", type="directory", url=site.url, checksums=True)
        publish(old=b"old")
        cli.run("crawl")
        publish(old=b"old", new=b"new", other=b"other")
        served["/new.tgz"] = Reply(b"bad")
        assert "new.tgz: its digest or size is not the one listed" in cli.run("crawl", status=1).stderr
        assert list(folder.glob("*new*")) == []
        assert (folder / "other.tgz").exists()
        served["/new.tgz"] = Reply(b"new")
        cli.run("crawl")
    assert {file.name: file.read_bytes() for file in folder.glob("*.tgz")} == {"new.tgz": b"new", "other.tgz": b"other"}


def test_the_recipe_keeps_no_download_that_was_cut_short(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.tgz"
        entry = {"source": "mirror", "kind": "file", "name": "a.tgz", "path": "a.tgz", "url": url}
        entry |= {"sha256": None, "sha1": None, "size": 1024, "size_exact": False}
        (message := tmp_path / "message").write_text(json.dumps({"changes": [{"type": "added", "entry": entry}]}))
        command = [sys.executable, ROOT / "examples/download_new_files.py", tmp_path]
        with message.open() as body, subprocess.Popen(command, stdin=body, stderr=subprocess.PIPE, text=True) as recipe:
            server.settimeout(60)
            with server.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\nthe start")
            assert recipe.communicate()[1] == "a.tgz: its download was cut short\n"
    assert recipe.returncode == 1
    assert list((tmp_path / "mirror").iterdir()) == []
