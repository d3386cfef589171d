"""The public surface as lines of text, each a fact that a program may rely on. A new feature only adds lines."""

import inspect
import json
import re
from http.client import HTTPConnection

import click
from pydantic import BaseModel

import listwatch
from listwatch.cli import listwatch as program
from tests.compatibility.released import FORMAT_1, FORMAT_2
from tests.support.daemon import daemon_process, until

_OLD, _NEW = "pkg:npm/tide@1.0.0", "pkg:npm/tide@1.1.0"
_FORM = "application/x-www-form-urlencoded"
_PAGES = (
    *("/", "/?q=tide&at=1d", "/changes?q=delta:new", "/sources", "/source?name=mirror", "/listing?source=mirror"),
    *("/entry?source=mirror&kind=file&key=notes.txt", f"/package?purl={_NEW}", f"/diff?a={_OLD}&b={_NEW}"),
    *("/identify", "/syntax", "/fields", "/api", "/login", "/healthz", "/metrics", "/feed.atom?q=mutated:true"),
    *("/api/v1/search/export?format=csv", "/api/v1/search/export?format=jsonl"),
    *("/api/v1/changes/export?format=csv", "/api/v1/changes/export?format=jsonl"),
    *("/api/v1/search?limit=1000", "/api/v1/changes?limit=1000", f"/api/v1/diff?a={_OLD}&b={_NEW}"),
    *("/api/v1/sources", "/api/v1/search?limit=none", "/api/v1/openapi.json"),
)
_PAGES_OF_FORMAT_2 = (
    *("/alerts", "/alert?id=1", "/alerts.atom", "/api/v1/alerts?all=true", "/api/v1/targets", "/api/v1/set-aside"),
)
REVIEW = (
    *("review", "config/package-lock.json", "config/proposed/package-lock.json"),
    *("--registry", "http://packages.example.org/registry/"),
)


def commands():
    context = click.Context(program)
    named = {name: program.get_command(context, name) for name in program.list_commands(context)}
    for name, command in {"listwatch": program, **named}.items():
        yield f"command {name}"
        arguments = [it for it in command.params if isinstance(it, click.Argument)]
        for parameter in command.params:
            about = parameter.to_info_dict()
            is_argument = parameter in arguments
            for spelling in [f"argument {arguments.index(parameter) + 1}"] if is_argument else about["opts"]:
                facts = ["is a flag" if about.get("is_flag") else "takes a value"]
                facts += ["is optional"] * (not about["required"])
                facts += ["repeats"] * (about["multiple"] or about["nargs"] == -1)
                facts += [f"takes {choice}" for choice in about["type"].get("choices", ())]
                if isinstance(about["default"], str | int) and about["default"]:
                    facts.append(f"defaults to {about['default']}")
                yield from (f"command {name} {spelling} {fact}" for fact in facts)
        required = [it.opts for it in command.params if it.required and it not in arguments]
        yield f"command {name} needs the options {required}"


def source_keys(cli):
    schema = json.loads(cli.run("check", "--schema").stdout)
    tables = {"any": schema, **schema["definitions"]}
    for title, table in tables.items():
        # A table within a source file is titled with its class, which is private.
        name = re.sub(r"\..*", ".*", title)
        for key, about in table.get("properties", {}).items():
            # A type's table names the common keys too, with nothing about them.
            if about:
                yield f"source {name} {key}"
                if key not in table.get("required", ()):
                    yield f"source {name} {key} is optional"
                if "default" in about:
                    yield f"source {name} {key} defaults to {json.dumps(about['default'])}"


def python_names():
    for name in listwatch.__all__:
        exported = getattr(listwatch, name)
        yield f"python {name}"
        if not inspect.isclass(exported):
            yield from _signature(name, exported)
            continue
        bases = [it.__name__ for it in exported.__mro__[1:] if it.__name__ in (*listwatch.__all__, "Exception")]
        yield from (f"python {name} is a {base}" for base in bases)
        if issubclass(exported, BaseException | BaseModel):
            yield from (f"python {name}.{key}" for key in getattr(exported, "model_fields", ()))
            continue
        # An Index comes from open_index, and a CrawlReport from a crawl.
        if name not in ("Index", "CrawlReport"):
            yield from _signature(name, exported)
        yield f"python {name} leaves {sorted(getattr(exported, '__abstractmethods__', ()))} to subclasses"
        for key, member in inspect.getmembers(exported):
            if not key.startswith("_"):
                yield f"python {name}.{key}"
                if inspect.isroutine(member):
                    yield from _signature(f"{name}.{key}", member)


def _signature(name, function):
    parameters = list(inspect.signature(function).parameters.values())
    yield f"python {name}() is {'awaited' if inspect.iscoroutinefunction(function) else 'called'}"
    named = [it for it in parameters if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
    yield f"python {name}() needs {[it.name for it in named if it.default is it.empty]}"
    for position, parameter in enumerate(parameters):
        if parameter.kind == parameter.VAR_POSITIONAL:
            yield f"python {name}() takes any number of arguments from {position}"
            continue
        yield f"python {name}() takes {parameter.name}"
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield f"python {name}() takes {parameter.name} at {position}"
        if isinstance(parameter.default, str | int | None):
            yield f"python {name}() defaults {parameter.name} to {parameter.default!r}"


def records(cli, fixture=FORMAT_1):
    """The JSON keys and CSV columns that the commands print, for the index of that fixture."""
    digest = _digest(cli)
    printing = {
        "search": (),
        "search --count-by": ("kind",),
        "changes": (),
        "changes --count-by": ("source",),
        "status": (),
        "diff": (_OLD, _NEW),
        "identify": (digest,),
        "preview": ("mirror",),
    }
    if fixture == FORMAT_2:
        printing |= {"alerts": ("--all",), "set-aside": (), "status --targets": ()}
        lines = cli.run(*REVIEW, "--format", "jsonl", status=1).stdout.splitlines()
        yield from _keys("jsonl review ", list(map(json.loads, lines)))
    for name, arguments in printing.items():
        yield from _keys(f"jsonl {name} ", cli.records(*name.split(), *arguments))
        heading = cli.run(*name.split(), *arguments, "--format", "csv").stdout.splitlines()[0]
        yield from (f"csv {name} column {number} is {key}" for number, key in enumerate(heading.split(","), 1))


def served(cli, webhook, fixture=FORMAT_1):
    """The routes, JSON keys, metrics and webhook bodies of a daemon on the index of that fixture."""
    digest = _digest(cli)
    with daemon_process(cli, "--listen", "127.0.0.1:0") as daemon:
        port = int(until(lambda: re.search(r"listening on http://127\.0\.0\.1:(\d+)", daemon.log()))[1])
        for target in _PAGES + (_PAGES_OF_FORMAT_2 if fixture == FORMAT_2 else ()):
            yield from _answer(port, "GET", target)
        yield from _answer(port, "GET", f"/api/v1/hashes/{digest}")
        yield from _answer(port, "POST", "/api/v1/hashes", json.dumps({"hashes": [digest]}), "application/json")
        yield from _answer(port, "POST", "/api/v1/identify", f"{digest}  index.js", "text/plain")
        for target, form in {"/identify": "", "/sources/crawl": "name=mirror", "/login": "", "/logout": ""}.items():
            yield from _answer(port, "POST", target, form, _FORM)
        until(lambda: ("recovered", "failing") in webhook.events and webhook.changes)
        if fixture == FORMAT_2:
            # A source shows its problems only between crawls.
            until(lambda: ("failing", "node") in webhook.events)
            yield from _answer(port, "GET", "/api/v1/sources")
    for message in webhook.messages:
        yield from _keys(f"webhook {message['event']} ", message)


def _answer(port, method, target, sent=None, sent_type=None):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request(method, target, sent, {"Content-Type": sent_type} if sent_type else {})
    response = connection.getresponse()
    body, content_type = response.read().decode(), response.headers.get_content_type()
    connection.close()
    yield f"route {method} {target} answers {response.status} {content_type}"
    if target == "/metrics":
        yield from (f"metric {it}" for it in re.findall(r"^# TYPE (listwatch_.*)", body, re.MULTILINE))
        for name, labels in re.findall(r"^(listwatch_\w+)\{(.*)\}", body, re.MULTILINE):
            yield from (f"metric {name} has the label {label}" for label in re.findall(r'(\w+)="', labels))
    elif target.endswith("openapi.json"):
        for path, operations in json.loads(body)["paths"].items():
            for verb, operation in operations.items():
                yield f"openapi {verb} {path} is {operation['operationId']}"
                yield from (f"openapi {verb} {path} takes {it['name']}" for it in operation["parameters"])
    elif content_type.endswith(("/json", "+json")):
        yield from _keys(f"json {method} {target} ", json.loads(body))


def _digest(cli):
    return cli.records("search", f"package:{_NEW} name:=index.js")[0]["sha256"]


def _keys(prefix, value):
    """The path of every key. What lies in `attrs` and `before` depends on the entry, and is held by test_format1."""
    if isinstance(value, list):
        for item in value:
            yield from _keys(prefix, item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{prefix}.{key}"
            if key not in ("attrs", "before"):
                yield from _keys(f"{prefix}.{key}", item)
