"""The Syntax, Fields and API pages, made from the tables that the code itself reads."""

import json
import shlex
from typing import Any

from aiohttp import web

from listwatch.query.fields import FIELDS, SYNTAX
from listwatch.web import links
from listwatch.web.api.openapi import ERRORS, document
from listwatch.web.api.schemas import Schema
from listwatch.web.rendering import page
from listwatch.web.site import site_of

routes = web.RouteTableDef()


@routes.get("/syntax")
async def syntax_page(request: web.Request) -> web.Response:
    return page(request, "syntax.html", forms=SYNTAX)


@routes.get("/fields")
async def fields_page(request: web.Request) -> web.Response:
    return page(request, "fields.html", fields=FIELDS)


@routes.get("/api")
async def api_page(request: web.Request) -> web.Response:
    has_token = bool(site_of(request).settings.token)
    described = document(has_token=has_token)
    curl = 'curl -H "Authorization: Bearer $TOKEN"' if has_token else "curl"
    operations = [
        {"method": method, "path": path, "example": f"{curl} {_arguments(links.origin(request), path, operation)}"}
        | operation
        for path, methods in described["paths"].items()
        for method, operation in methods.items()
    ]
    schemas = described["components"]["schemas"]
    return page(request, "api.html", operations=operations, schemas=schemas, errors=ERRORS, type_of=_type_of)


def _arguments(origin: str, path: str, operation: Schema) -> str:
    examples: dict[str, dict[str, Any]] = {"path": {}, "query": {}}
    for parameter in operation["parameters"]:
        examples[parameter["in"]][parameter["name"]] = parameter.get("example")
    arguments = [origin + links.to(path.format(**examples["path"]), **examples["query"])]
    for body in operation.get("requestBody", {}).get("content", {}).values():
        sent = body["example"]
        arguments += ["--data-binary", sent] if isinstance(sent, str) else ["--json", json.dumps(sent)]
    return shlex.join(arguments)


def _type_of(schema: Schema) -> str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if "oneOf" in schema:
        return " or ".join(map(_type_of, schema["oneOf"]))
    if "items" in schema:
        return f"list of {_type_of(schema['items'])}"
    if "maximum" in schema:
        return f"{schema['minimum']} to {schema['maximum']}"
    if 0 < len(schema.get("enum", ())) <= 8:
        return ", ".join(value or "null" for value in schema["enum"])
    return schema["type"] if isinstance(schema["type"], str) else " or ".join(schema["type"])
