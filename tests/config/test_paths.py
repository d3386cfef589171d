import subprocess
import sys

import pytest

from listwatch.config.paths import default_config_directory, default_database


@pytest.mark.skipif(sys.platform != "linux", reason="the XDG directories are Linux's")
def test_the_defaults_follow_the_xdg_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    assert default_config_directory() == tmp_path / "config/listwatch"
    assert default_database() == tmp_path / "data/listwatch/index.db"


def test_paths_and_settings_do_not_import_pydantic():
    code = "import sys, listwatch.config.paths, listwatch.config.settings; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
