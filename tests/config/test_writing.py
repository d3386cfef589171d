import tomllib

import pytest
from jsonschema import Draft7Validator
from pydantic import Field, create_model

from listwatch.config.writing import source_schema, write_source
from listwatch.extract.base import Options
from tests.support.configs import MINIMAL, MODELS, load

TABLE = MINIMAL.replace("directory", "table")


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        (MINIMAL, True),
        (MINIMAL + 'every = ["1h", "1d"]\nrate = 0.5\nmax_page_size = "1MB"\nheaders = {a = "b"}', True),
        (TABLE + 'from = "a"\nversions = "all"\nfields = {a = "b", c = {selector = "d"}}', True),
        (TABLE + 'fields = {c = {selectr = "d"}}', False),
        (MINIMAL + 'projects = ["a"]', False),
        (MINIMAL + "concurrency = 0", False),
        ('type = "directory"', False),
        (MINIMAL.replace("directory", "other"), False),
    ],
)
def test_the_schema_agrees_with_the_loader(tmp_path, text, valid):
    schema = source_schema(MODELS)
    Draft7Validator.check_schema(schema)
    assert Draft7Validator(schema).is_valid(tomllib.loads(text)) == valid
    assert bool(load(tmp_path, {"sources/a.toml": text}).sources) == valid


class Mirror(Options):
    depth: int = 1
    """How far down to go.

    At least 1.
    """
    plain: bool = False


class Archive(Mirror):
    start: str = Field("", alias="from")
    """The first year."""
    end: str = Field("", description="The last year.")


def test_a_keys_docstring_describes_it_in_the_schema_and_in_a_new_file(tmp_path):
    keys = source_schema({"archive": Archive})["definitions"]["archive"]["properties"]
    assert {key: it["description"] for key, it in keys.items() if "description" in it} == {
        "url": "Where the crawl starts.",
        "depth": "How far down to go.\n\nAt least 1.",
        "from": "The first year.",
        "end": "The last year.",
    }
    write_source(tmp_path / "a.toml", {"from": "1999"}, Archive)
    assert (tmp_path / "a.toml").read_text().startswith('# The first year.\nfrom = "1999"\n')


def test_a_model_without_source_keeps_what_it_inherits():
    made = create_model("Made", __base__=Mirror, width=(int, 1))
    keys = source_schema({"made": made})["definitions"]["made"]["properties"]
    assert [key for key, it in keys.items() if "description" in it] == ["url", "depth"]
