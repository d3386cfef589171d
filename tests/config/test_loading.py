import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from listwatch.config.common import CommonKeys
from listwatch.config.loading import Config
from tests.support.configs import MINIMAL, load


def test_a_missing_directory_is_an_empty_configuration(tmp_path):
    config = load(tmp_path / "absent", {})
    assert config == Config(config.settings)


def test_a_file_given_as_the_directory_is_explained(tmp_path):
    (tmp_path / "a.toml").write_text(MINIMAL)
    [problem] = load(tmp_path / "a.toml", {}).problems
    assert "is not a folder" in problem


def test_each_file_fails_alone(tmp_path, monkeypatch):
    monkeypatch.delenv("UNSET", raising=False)
    (tmp_path / "sources").mkdir()
    (tmp_path / "sources/dangling.toml").symlink_to("absent")
    os.mkfifo(tmp_path / "sources/pipe.toml")
    texts = {
        "good": MINIMAL,
        "off": MINIMAL + 'enabled = false\npassword = "${UNSET}"',
        "binary": bytes(range(256)),
        "Ingested": MINIMAL,
        "a@b": MINIMAL,
        "both": MINIMAL + 'password = "${UNSET}"\nrate = "fast"',
        "variable": MINIMAL + 'headers = {key = "${UNSET}"}',
        "file": MINIMAL + 'password_file = "absent"',
    }
    config = load(tmp_path, {"listwatch.toml": "[", **{f"sources/{name}.toml": text for name, text in texts.items()}})
    assert config.sources.keys() == {"good", "off"}
    assert config.broken.keys() == {"dangling", "pipe", "binary", "Ingested", "a@b", "both"}
    assert "variable.toml:3: headers.key: the environment variable UNSET is not set" in config.unusable["variable"]
    assert f"cannot read {tmp_path}/sources/absent" in config.unusable["file"]
    assert len(config.problems) == 1


def test_letter_case_in_names_is_tolerated_and_backups_are_ignored(tmp_path):
    backups = ["a.toml~", ".a.toml.swp", ".#a.toml", "#a.toml#", "a.toml.bak", "b.toml.disabled", "a.toml.dpkg-old"]
    files = {f"Sources/{name}": MINIMAL for name in ["a.TOML", *backups]}
    config = load(tmp_path, files | {"ListWatch.toml": "max_crawls = 3", "pyproject.toml": "[project]"})
    assert (list(config.sources), config.settings.max_crawls) == (["a"], 3)
    assert (config.broken, config.warnings) == ({}, [])


@pytest.mark.parametrize("path", ["a.toml", "sources/a.toml.txt", "sources/a", "sources/a.tml", "source/a.toml"])
def test_a_misplaced_source_is_pointed_out(tmp_path, path):
    assert load(tmp_path, {path: MINIMAL}).broken == {
        "a": [f"{tmp_path / path}: is not read; a source file must be {tmp_path}/sources/a.toml"]
    }


@pytest.mark.parametrize("path", ["config.toml", "listwatch.toml.txt", "sources/listwatch.toml", "sources/old/a.toml"])
def test_other_files_that_are_not_read_get_a_warning(tmp_path, path):
    config = load(tmp_path, {path: "[defaults]\nrate = 2"})
    assert (config.broken, ["is not read" in warning for warning in config.warnings]) == ({}, [True])


_VALUES = st.recursive(
    st.sampled_from(
        [
            '""',
            '"~nobody-/x"',
            '"\\u0000"',
            '"${"',
            '"1e999"',
            '"1/0s"',
            '"[z-a]"',
            '"http://["',
            '"9999999999y"',
            "0",
            "-1",
            "inf",
            "nan",
            "1e300",
            "true",
            "2024-01-01",
            "9" * 400,
        ]
    ),
    lambda inner: st.lists(inner, max_size=2).map(lambda items: f"[{','.join(items)}]") | inner.map("{{a={}}}".format),
    max_leaves=3,
)


@settings(max_examples=200, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(key=st.sampled_from([*CommonKeys.model_fields, "from", "fields", "versions"]), value=_VALUES)
def test_no_value_makes_the_loader_raise(tmp_path, key, value):
    line = f"{key} = {value}"
    text = MINIMAL.replace("directory", "table") + line
    config = load(tmp_path, {"sources/a.toml": text, "listwatch.toml": f"[defaults]\n{line}"})
    assert [*config.sources, *config.broken, *config.unusable] == ["a"]
    assert "failed to check" not in str(config.broken)
