"""The token's file, replaced under a running `serve` and a running daemon."""

import re
from contextlib import contextmanager
from http.client import HTTPConnection

import pytest

from tests.support.daemon import until


@contextmanager
def listening(cli, command):
    """Gives the status that a token earns, and what the process has said."""
    file = cli.folder / "output"
    with file.open("w") as log, cli.start(command, "--listen", "127.0.0.1:0", stdout=log, stderr=log) as process:

        def status(token):
            connection = HTTPConnection("127.0.0.1", port, timeout=30)
            connection.request("GET", "/api/v1/sources", headers={"Authorization": f"Bearer {token}"})
            with connection.getresponse() as answer:
                return answer.status

        try:
            port = int(until(lambda: re.search(r"http://127.0.0.1:(\d+)", file.read_text()))[1])
            yield status, file.read_text
        finally:
            process.terminate()
    assert process.returncode == 0
    assert "Traceback" not in file.read_text()


@pytest.mark.parametrize("command", ["serve", "daemon"])
def test_a_new_token_revokes_the_old(cli, command):
    settings, token = cli.config / "listwatch.toml", cli.folder / "token"
    settings.write_text(f'[web]\ntoken_file = "{token}"')
    token.write_text("first\n")
    with listening(cli, command) as (status, output):
        assert "made a new index at " in output()
        assert (status("first"), status("second")) == (200, 401)

        (cli.folder / "new").write_text("second\n")
        (cli.folder / "new").replace(token)
        until(lambda: status("second") == 200)
        assert status("first") == 401

        settings.write_text("[web")
        token.unlink()
        until(lambda: "cannot read" in output() and "not valid TOML" in output())
        assert (status("second"), status("")) == (401, 401)

        token.write_text("third\n")
        until(lambda: status("third") == 200)


async def test_an_index_that_was_there_is_not_called_new(cli, database):
    with listening(cli, "serve") as (status, output):
        assert status("") == 200
        assert "new index" not in output()
