"""Writing out the keys of source files: a new file with a comment on each, and a JSON Schema of all for editors."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from listwatch.config.common import CommonKeys
from listwatch.config.docstrings import key_descriptions
from listwatch.errors import UsageError

#: The keys of every source that a new file explains, each with an example that is shown where it is not set.
_COMMON: dict[str, tuple[str, Any]] = {
    "every": ("How often the daemon crawls it; two values let the time adapt to how often it changes.", "6h"),
    "rate": ("Requests a second to the host.", 1),
    "exclude": ("Paths to leave out, as in .gitignore.", ["*.tmp", "archive/"]),
}
_LAST_LINE = "# `listwatch check` validates this file, and `listwatch check --schema` describes every key.\n"


def write_source(file: Path, keys: Mapping[str, Any], model: type[BaseModel]) -> None:
    """Write the keys with what the type says of each, and never over an existing file."""
    about = key_descriptions(model) | {name: text for name, (text, _) in _COMMON.items()}
    examples = {name: example for name, (_, example) in _COMMON.items()} | {"rate": getattr(model, "default_rate", 1)}
    blocks = []
    for name, value in [*keys.items(), *(it for it in examples.items() if it[0] not in keys)]:
        comment = "".join(f"# {line}\n" for line in about.get(name, "").strip().splitlines())
        comment += "" if name in keys else "# "
        blocks.append(f"{comment}{name} = {_toml(value)}\n")
    try:
        content = "\n".join([*blocks, _LAST_LINE]).encode()
    except UnicodeEncodeError:
        raise UsageError("a source file is UTF-8, and cannot hold a name that is not") from None
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("xb") as opened:
            opened.write(content)
    except FileExistsError:
        raise UsageError(f"{file} already exists, and was left as it is: edit it, or give another --name") from None


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    # JSON spells strings, numbers, truth values and lists of them as TOML does, but for DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


class _ForToml(GenerateJsonSchema):
    """A schema generator for TOML, which has no null: an optional key is left out."""

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        described, about = super().model_schema(schema), key_descriptions(schema["cls"])
        for key, value in described.get("properties", {}).items():
            if key in about:
                value["description"] = about[key]
        return described

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return {
            key: value for key, value in super().default_schema(schema).items() if (key, value) != ("default", None)
        }

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def handle_invalid_for_json_schema(self, schema: CoreSchema | Any, error_info: str) -> JsonSchemaValue:
        """A plug-in's own class has no schema, so any value passes here and the loader judges it."""
        return {}


def source_schema(models: Mapping[str, type[BaseModel]]) -> dict[str, Any]:
    """The schema of a source file in its usual spelling; the loader accepts more. `models` has each type's keys."""
    common = CommonKeys.model_json_schema(schema_generator=_ForToml)["properties"]
    definitions: dict[str, Any] = {}
    for name, model in models.items():
        own = model.model_json_schema(ref_template=f"#/definitions/{name}.{{model}}", schema_generator=_ForToml)
        definitions |= {f"{name}.{title}": part for title, part in own.pop("$defs", {}).items()}
        # Each type's table is closed to unknown keys, so it must name the common ones too.
        definitions[name] = own | {"properties": own.get("properties", {}) | {key: {} for key in ("type", *common)}}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "listwatch source",
        "type": "object",
        "required": ["type"],
        "properties": {"type": {"enum": list(models), "description": "The kind of site."}, **common},
        "allOf": [
            {
                "if": {"properties": {"type": {"const": name}}, "required": ["type"]},
                "then": {"$ref": f"#/definitions/{name}"},
            }
            for name in models
        ],
        "definitions": definitions,
    }
