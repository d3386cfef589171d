import tomllib

import pytest
from jsonschema import Draft7Validator

from listwatch.config.writing import source_schema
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
