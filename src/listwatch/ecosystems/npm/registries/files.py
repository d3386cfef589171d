"""The files in which npm, Yarn, pnpm and Bun name registries, each read into the keys of an .npmrc.

The keys are `registry`, `@scope:registry`, and for pnpm's named registries `NAME:named`. A credential, such as
`_authToken`, follows what it is for: `//host/path/:` for an address, `@scope:`, `:` for the default registry, or `*:`
for all. A variable of the environment is written `${NAME}`. Each reader raises ValueError for a faulty file.
"""

import re
from collections.abc import Iterator
from typing import Any

from listwatch.ecosystems.manifest import list_at, table_at, text_at
from listwatch.ecosystems.npm.yaml_files import load_settings
from listwatch.text.toml import parse_toml

Pairs = Iterator[tuple[str, str]]

_QUOTED = re.compile(r"""(["'])(.*)\1""")
_COMMENT = re.compile(r"(?<!\\)[;#].*")
_YARN_1_LINE = re.compile(r"""\s*"?((?:@[^:\s"]+:)?registry)"?:?\s+(\S+)\s*""")
_BARE_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)")


def read_npmrc(text: str) -> Pairs:
    for line in text.splitlines():
        if line.strip().startswith("["):
            # What follows belongs to a section, and npm reads none.
            return
        key, equals, value = line.partition("=")
        if equals and (key := _unquote(key)):
            yield key, _unquote(value)


def read_yarn_1(text: str) -> Pairs:
    """.yarnrc. Yarn 1 takes its credentials from .npmrc."""
    for line in text.splitlines():
        if match := _YARN_1_LINE.fullmatch(line):
            yield match[1], _unquote(match[2])


def read_yarn(text: str) -> Pairs:
    """.yarnrc.yml, of Yarn 2 and later."""
    document = load_settings(text)
    yield "registry", text_at(document, "npmRegistryServer")
    yield from _yarn_login("*:", document)
    for scope, table in table_at(document, "npmScopes").items():
        yield f"{_scope(scope)}:registry", text_at(table, "npmRegistryServer")
        yield from _yarn_login(f"{_scope(scope)}:", table)
    for address, table in table_at(document, "npmRegistries").items():
        yield from _yarn_login(f"//{address.rpartition('//')[2].rstrip('/')}/:", table)


def read_pnpm(text: str) -> Pairs:
    """pnpm-workspace.yaml, or pnpm's own config.yaml. Credentials are always in an .npmrc."""
    document = load_settings(text)
    yield "registry", text_at(document, "registry")
    for name, address in table_at(document, "namedRegistries").items():
        yield f"{name}:named", address if isinstance(address, str) else ""
    for key, value in table_at(document, "registries").items():
        if isinstance(value, str):
            yield "registry" if key == "default" else f"{key}:registry", value
        elif text_at(value, "ecosystem") in ("", "npm"):
            for scope in _texts(value, "scopes"):
                yield "registry" if scope == "@" else f"{scope}:registry", key
            for name in _texts(value, "prefix"):
                yield f"{name}:named", key


def read_bunfig(text: str) -> Pairs:
    install = table_at(parse_toml(text), "install")
    scopes = {_scope(scope): value for scope, value in table_at(install, "scopes").items()}
    for scope, value in {"": install.get("registry"), **scopes}.items():
        table = {"url": value} if isinstance(value, str) else value
        url, token, user, password = (
            _BARE_VARIABLE.sub(r"${\1}", text_at(table, key)) for key in ("url", "token", "username", "password")
        )
        yield f"{scope}:registry" if scope else "registry", url
        yield f"{scope}:_authToken", token
        yield f"{scope}:_ident", f"{user}:{password}" if user else ""


def _yarn_login(owner: str, table: Any) -> Pairs:
    yield f"{owner}_authToken", text_at(table, "npmAuthToken")
    yield f"{owner}_ident", text_at(table, "npmAuthIdent")


def _scope(name: str) -> str:
    return "@" + name.removeprefix("@")


def _texts(table: Any, key: str) -> list[str]:
    """A value that may be one string, or a list of them."""
    return [it for it in (text_at(table, key), *list_at(table, key)) if it and isinstance(it, str)]


def _unquote(text: str) -> str:
    quoted = _QUOTED.fullmatch(text.strip())
    return quoted[2] if quoted else re.sub(r"\\([;#\\])", r"\1", _COMMENT.sub("", text)).strip()
