from dataclasses import fields

import pytest

from listwatch.config.common import CommonKeys
from listwatch.config.loading import load_settings, source_from_keys
from listwatch.config.source import Source
from listwatch.errors import ConfigError
from tests.support.configs import MINIMAL, TYPES, Column, load, options_model

CLEAN = MINIMAL + 'every = "6h"\nmax_depth = 3\nrobots = false\ninclude = ["é*"]\n'
TABLE = MINIMAL.replace("directory", "table")


@pytest.fixture
def source(tmp_path):
    def read(content, settings=""):
        config = load(tmp_path, {"sources/a.toml": content, "listwatch.toml": settings})
        assert (config.broken, config.unusable, config.problems) == ({}, {}, [])
        return config.sources["a"]

    return read


@pytest.fixture
def problems(tmp_path):
    def read(content):
        found = load(tmp_path, {"sources/a.toml": content}).broken["a"]
        return [problem.removeprefix(f"{tmp_path}/sources/") for problem in found]

    return read


def test_two_lines_are_a_whole_source(source, tmp_path):
    found = source(MINIMAL)
    assert found == Source("a", "directory", found.options, tmp_path / "sources/a.toml")
    assert found.options.url == "https://example.org/pub/"


def test_every_field_of_a_source_is_a_key():
    keys = {field.name for field in fields(Source)} - {"name", "type", "options", "file"}
    assert CommonKeys.model_fields.keys() == keys | {"password_file"}


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" = ", "\u00a0=\u00a0"),
        'Type = " Directory "\nURL = " HTTPS://Example.org/pub/ "\nEvery = "6 Hours"\n'
        'Max-Depth = " 3 "\nrobots = " No "\ninclude = " é* "',
        CLEAN.replace("max_depth", "maxDepth"),
    ],
)
def test_a_file_as_people_save_and_type_it_reads_as_a_clean_one(source, content):
    assert source(content) == source(CLEAN)


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ('every = ["15m", "1 day"]', "every", (900, 86400)),
        ('every = "Daily"', "every", (86400, 86400)),
        ('rate = "30/min"', "rate", 0.5),
        ("rate = 0", "rate", 0),
        ("timeout = 1.5", "timeout", 1.5),
        ("recheck = 0", "recheck", 0),
        ('max_page_size = "1.5 MB"', "max_page_size", 1536 * 1024),
        ('enabled = "yes"', "enabled", True),
        ('allow_hosts = ["https://CDN.example.org/", "a.test:80"]', "allow_hosts", ("cdn.example.org", "a.test:80")),
        ('ignore_fields = ["Last-Modified", "Stars"]', "ignore_fields", ("modified", "Stars")),
        ('ignore_fields = ["attrs.sizes", "sha512", "mode"]', "ignore_fields", ("attrs.sizes", "sha512", "mode")),
        ('[Headers]\nX-Api_Key = " k "', "headers", {"X-Api_Key": "k"}),
        ('password = " $${not} a $variable "', "password", " ${not} a $variable "),
    ],
)
def test_values_in_their_usual_spellings(source, line, key, value):
    assert getattr(source(MINIMAL + line), key) == value


def test_a_types_own_keys_are_tidied_but_the_users_names_are_not(source, tmp_path):
    text = 'Projects = "a"\nversions = "All"\nFrom = "x.lock"\n[Fields]\nMy-Name = {Selector = "b", date-format = "%Y"}'
    options = source(TABLE + text).options
    assert (options.projects, options.versions, options.manifest) == (["a"], "all", tmp_path / "sources/x.lock")
    assert options.fields == {"My-Name": Column(selector="b", date_format="%Y")}


def test_every_fault_is_reported_at_once_with_its_line(problems):
    text = 'type = "table"\nulr = "x"\nConcurency = 2\nretries = true\n[fields.size]\nselector = "a"\ndate_fromat = ""'
    assert sorted(problems(text)) == [
        "a.toml:2: ulr: unknown key; did you mean `url`?",
        "a.toml:3: Concurency: unknown key; did you mean `concurrency`?",
        "a.toml:4: retries: must be a whole number",
        "a.toml:7: fields.size.date_fromat: unknown key; did you mean `date_format`?",
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "a.toml: type: is required"),
        ('tpye = "directory"', "a.toml:1: tpye: unknown key; did you mean `type`?"),
        ('type = "directroy"', "did you mean 'directory'?"),
        ("type = 3", "the types are directory, table"),
        ('type = "directory"', "a.toml: url: is required"),
        ('type = "table"\n[fields]\nurl = "a"', "url: is required (the `url` below [fields]"),
        (MINIMAL.replace("directory", "unloadable"), "a.toml:1: type: the plug-in failed to import"),
        (MINIMAL.replace("directory", "crashing"), "KeyError: 'oops'"),
        (MINIMAL.replace("pub", "${TOKEN}"), "is not expanded here"),
        (MINIMAL + "every = “6h”", "a.toml:3: is not valid TOML (Invalid value); the line has typographic"),
        (f"```toml\n{MINIMAL}```", "remove the ``` lines"),
        (MINIMAL + "every = 6h", "text needs quotes"),
        (MINIMAL + 'ca_file = "C:\\Users"', "'single quotes'"),
        (MINIMAL + "a = " + "[" * 5000, "too deeply nested"),
        (MINIMAL + "every = 6", "write a number and a unit"),
        (MINIMAL + 'every = ["1d", "1h"]', "the shortest and then the longest"),
        (MINIMAL + 'every = "0s"', "longer than 0"),
        (MINIMAL + "rate = nan", "rate: must be at least"),
        (MINIMAL + "rate = inf", "rate: write 0 for no limit"),
        (MINIMAL + 'ignore_fields = ["modifed"]', 'did you mean "modified"?'),
        (MINIMAL + "rate = -1", "rate: must be at least"),
        (MINIMAL + "concurrency = 0", "greater than or equal to 1"),
        (MINIMAL + "rate = 1\nRate = 2", "rate: is given twice"),
        (MINIMAL + 'include = ["a", 2]', "a.toml:3: include[2]: must be text"),
        (MINIMAL + "exclude = 'old\\'", "is not a pattern"),
        (MINIMAL + 'allow_hosts = "*.example.org"', "must be one host"),
        (MINIMAL + 'ca_file = "absent.pem"', "absent.pem: No such file"),
        (MINIMAL + 'ca_file = "a.toml"', "holds no certificate"),
        (MINIMAL + 'password = "a"\npassword_file = "b"', "not both"),
        (MINIMAL + '[headers]\nevery = "6h"', "belongs above the [headers] line"),
        (MINIMAL + '[headers]\nUser-Agent = "Mozilla/5.0"', "does not pose as a browser"),
        (MINIMAL + '[headers]\nRange = "bytes=0-1"', "set by listwatch itself"),
        (MINIMAL + '"\\u001b[2J" = 1', "\\x1b[2J: unknown key"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_gets_one_message_that_names_its_cause(problems, content, expected):
    [problem] = problems(content)
    assert expected in problem


@pytest.mark.parametrize(
    "content",
    [
        MINIMAL + "password = hunter2",
        MINIMAL + 'password = ["hunter2"]',
        MINIMAL + 'pasword = "hunter2"',
        MINIMAL + 'headers = "api-key: hunter2"',
        MINIMAL + 'headers = {key = "hunter2\\nx"}',
        MINIMAL.replace("//", "//me:hunter2@"),
    ],
)
def test_no_message_shows_a_secret(problems, content):
    assert "hunter2" not in "".join(problems(content))


def test_secrets_are_expanded_and_kept_out_of_repr(source, tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    (tmp_path / "password").write_bytes("hunter3\r\n".encode("utf-16"))
    found = source(MINIMAL + 'password_file = "${CREDENTIALS_DIRECTORY}/password"\nheaders = {Auth = "Bearer ${KEY}"}')
    assert (found.password, found.headers) == ("hunter3", {"Auth": "Bearer hunter2"})
    assert "hunter" not in repr(found)


def test_a_source_overrides_the_defaults_key_by_key(source, tmp_path):
    (tmp_path / "password").write_text("shared")
    settings = '[defaults]\nrate = 2\nretries = 9\npassword_file = "password"\nheaders = {From = "a", Key = "b"}'
    assert source(MINIMAL, settings).password == "shared"
    found = source(MINIMAL + 'retries = 0\npassword = "own"\nheaders = {key = "c"}', settings)
    assert (found.rate, found.retries, found.password, found.headers) == (2, 0, "own", {"From": "a", "key": "c"})


def test_a_source_without_a_file_honours_the_defaults(tmp_path):
    load(tmp_path, {"listwatch.toml": "[defaults]\nrate = 2"})
    rest = load_settings(tmp_path), options_model, TYPES
    found = source_from_keys("example.org:81", {"type": "directory", "url": "http://example.org:81"}, *rest)
    assert (found.rate, found.file, found.options.url) == (2, None, "http://example.org:81/")
    with pytest.raises(ConfigError, match="bare: url: is required"):
        source_from_keys("bare", {"type": "directory"}, *rest)
