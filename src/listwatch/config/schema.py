"""A JSON Schema of source files, for editors. It describes the usual spelling; the loader accepts more."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from listwatch.config.common import CommonKeys


class _ForToml(GenerateJsonSchema):
    """A schema generator for TOML, which has no null: an optional key is left out."""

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
    """The schema of a source file. `models` has the model of each type's own keys."""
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
