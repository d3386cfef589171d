"""A ~ that names no user, wherever the configuration or the index is given."""

import pytest

import listwatch

NOWHERE = "~no-such-user/x"
REFUSAL = f"{NOWHERE} is in a home directory that cannot be found"


@pytest.mark.parametrize("option", ["--config", "--db"])
@pytest.mark.parametrize("command", ["status", "serve", "daemon"])
def test_a_command_names_the_cause(cli, command, option):
    assert REFUSAL in cli.run(command, option, NOWHERE, status=2).stderr


@pytest.mark.parametrize("argument", ["config", "db"])
async def test_a_program_gets_our_error(tmp_path, argument):
    with pytest.raises(listwatch.ListwatchError, match=REFUSAL):
        async with listwatch.open_index(**{"db": tmp_path / "index.db", argument: NOWHERE}):
            pass
