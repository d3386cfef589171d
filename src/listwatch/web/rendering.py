"""Templates. Whatever they print is escaped, with control and text-reordering characters spelled out."""

import json
import re
import shlex
from functools import cache, partial
from pathlib import Path
from typing import Any

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from listwatch.present import alerts, wording
from listwatch.present.alert_groups import AlertGroup
from listwatch.present.progress import progress_text, rate_text, span
from listwatch.query.terms import fault_parts
from listwatch.text.sizes import format_size
from listwatch.text.strings import counted, printable
from listwatch.text.times import format_age, format_as_of, rfc3339
from listwatch.version import __version__
from listwatch.web import links, values
from listwatch.web.site import Site, site_of


def page(request: web.Request, template: str, *, status: int = 200, **context: Any) -> web.Response:
    site = site_of(request)
    has_token = bool(site.settings.token)
    defaults: dict[str, Any] = {"error": None, "present": links.present(request), "command": partial(_command, site)}
    defaults["answers_a_button"] = "settled" in request.query
    html = _environment().get_template(template).render(defaults | context, has_token=has_token)
    return web.Response(body=html.encode("utf-8", "replace"), status=status, content_type="text/html", charset="utf-8")


def _command(site: Site, *arguments: str) -> str:
    """A command line that works on this server's configuration and index from any directory. It holds no password."""
    location = site.workspace.database.location
    index = location if "://" in location else str(Path(location).absolute())
    config = str(site.config().settings.directory.absolute())
    return shlex.join(["listwatch", *arguments, "--config", config, "--db", index])


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("listwatch.web"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(links=links, wording=wording, values=values, counted=counted, version=__version__)
    environment.globals.update(alert_words=alerts, group_of=AlertGroup)
    environment.globals.update(progress_text=progress_text, rate_text=rate_text, span=span)
    environment.filters.update(
        age=format_age,
        rfc3339=rfc3339,
        as_of=format_as_of,
        fault_parts=fault_parts,
        size=format_size,
        number="{:,}".format,
        minute=lambda moment: rfc3339(moment)[:16].replace("T", " "),
        lines=_lines,
        prose=_prose,
        json=lambda value: json.dumps(value, ensure_ascii=False),
        # For a form's field, whose value must come back as it was.
        verbatim=escape,
    )
    return environment


def _shown(value: object) -> object:
    if value is None:
        return ""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _lines(text: str) -> Markup:
    return Markup("\n").join(printable(line.expandtabs()) for line in text.replace("\r\n", "\n").split("\n"))


def _prose(text: str) -> Markup:
    """A sentence whose `quoted` parts are set as code. The backticks stay, since a quoted script may have its own."""
    parts = enumerate(re.split("(`[^`]+`)", printable(text)))
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in parts)
