import re
from pathlib import Path

from listwatch.config.settings import EVENTS, NotifyTarget, Retention, Settings, WebSettings
from tests.support.configs import load


def read(tmp_path, text):
    return load(tmp_path, {"listwatch.toml": text})


def test_an_empty_file_gives_the_defaults(tmp_path):
    assert read(tmp_path, "").settings == Settings(directory=tmp_path)


def test_every_setting_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    (tmp_path / "token").write_text("hunter3\n")
    settings = read(
        tmp_path,
        """
        Failing-After = 5
        max_crawls = "8"
        [Defaults]
        password = "hunter4"
        [notify]
        name = "ops"
        url = " https://example.org/${SECRET} "
        query = "mutated:true"
        events = "Failing"
        secret = "${SECRET}"
        [Web]
        token_file = "token"
        allowed_hosts = "Watch.example.org"
        query_timeout = "2s"
        [retention]
        history = "1 year"
        releases = "for ever"
        """,
    ).settings
    assert settings == Settings(
        defaults={"password": "hunter4"},
        notify=(NotifyTarget("ops", "https://example.org/hunter2", "mutated:true", ("failing",), "hunter2"),),
        failing_after=5,
        max_crawls=8,
        web=WebSettings("hunter3", ("watch.example.org",), 2, token_file="token"),
        retention=Retention(365 * 86400, None),
        directory=tmp_path,
    )
    assert "hunter" not in repr(settings)


def test_faults_are_reported_together(tmp_path):
    text = 'rate = 2\n[[notify]]\nurl = "x://y"\n[[notify]]\nurl = "y"\nevnts = []\n[web]\nmax_crawls = 1\n[retension]'
    assert sorted(problem.partition("listwatch.toml:")[2][:58] for problem in read(tmp_path, text).problems) == [
        "1: rate: belongs under [defaults]",
        "5: notify[2].url: must be a URL, such as https://hooks.exa",
        "6: notify[2].evnts: unknown key; did you mean `events`?",
        "8: web.max_crawls: belongs above the first [table] line",
        "9: retension: unknown key; did you mean `retention`?",
    ]


def test_an_unset_variable_disables_its_target_alone(tmp_path, monkeypatch):
    monkeypatch.delenv("UNSET", raising=False)
    config = read(tmp_path, '[[notify]]\nname = "a"\nurl = "${UNSET}"\n[[notify]]\nname = "b"\nurl = "x://y"')
    assert (config.settings.notify, config.problems) == ((NotifyTarget("b", "x://y", "", EVENTS),), [])
    assert config.warnings == [config.settings.disabled_targets["a"]]
    assert "UNSET" in config.warnings[0]


def test_unnamed_targets_get_distinct_names_that_last_and_hide_tokens(tmp_path, monkeypatch):
    def names(urls, hook):
        monkeypatch.setenv("HOOK", hook)
        text = "".join(f'[[notify]]\nurl = "{url}"\n' for url in urls)
        return {target.name for target in read(tmp_path, text).settings.notify}

    urls = ["${HOOK}", "slack://hunter2/x", "https://example.org/hunter2", "https://example.org/hunter2"]
    before = names(urls, "https://example.org/1")
    assert len(before) == 4
    assert before == names(urls[::-1], "https://example.org/2")
    assert "hunter2" not in str(before)


def test_two_targets_cannot_share_a_name(tmp_path):
    [problem] = read(tmp_path, '[[notify]]\nname = "a"\nurl = "x://y"\n' * 2).problems
    assert "listwatch.toml:5: notify[2].name: another target" in problem


def test_a_token_that_cannot_be_read_locks_the_site_rather_than_opening_it(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "")
    first, second = (read(tmp_path, '[web]\ntoken = "${TOKEN}"').settings.web for _ in range(2))
    assert "TOKEN is not set" in first.problem
    assert len(first.token) >= 32
    assert first.token != second.token


def test_the_shipped_example_is_valid_as_it_is_and_with_its_examples_switched_on(tmp_path):
    text = (Path(__file__).parents[2] / "config/listwatch.toml").read_text()
    assert read(tmp_path, text).settings == Settings(directory=tmp_path)
    config = read(tmp_path, re.sub(r"(?m)^# (?=\w+ = |\[)", "", text))
    assert config.problems == []
    assert config.settings.retention.history
