"""Reading listwatch.toml."""

import hashlib
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from secrets import token_hex
from typing import Annotated, Any, Self, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from listwatch.config.common import CommonKeys, Keys, Text
from listwatch.config.document import Document, read_document
from listwatch.config.paths import settings_file
from listwatch.config.secrets import MissingSecret, expand, read_secret
from listwatch.config.settings import EVENTS, NOTIFY_TIMEOUT, Event, NotifyTarget, Retention, Settings, WebSettings
from listwatch.config.validation import closest, validate
from listwatch.config.values import TimeLimit, Url, duration
from listwatch.errors import ConfigError
from listwatch.model.alert import RULE_NAMES, Level, LevelSetting, RuleLevels
from listwatch.text.urls import host_of

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://.", re.IGNORECASE)
_NOT_A_TARGET = "must be a URL, such as https://hooks.example.org/listwatch or an Apprise URL"


def _target_url(url: str) -> str:
    if "${" not in url and not _SCHEME.match(url):
        raise ValueError(_NOT_A_TARGET)
    return url


def _kept_for(value: object) -> float | None:
    if str(value).lower().replace(" ", "") == "forever":
        return None
    if not (seconds := duration(value)):
        raise ValueError('must be longer than 0; to keep everything, write "forever"')
    return seconds


def _command(value: object) -> tuple[str, ...]:
    if not (isinstance(value, list) and value and value[0] and all(isinstance(word, str) for word in value)):
        raise ValueError('must be a list of a program and its arguments, such as ["python3", "fetch.py"]')
    return tuple(value)


class _Notify(Keys):
    url: Annotated[Text, AfterValidator(_target_url)] | None = None
    command: Annotated[Any, AfterValidator(_command)] = ()
    timeout: TimeLimit = NOTIFY_TIMEOUT
    name: Text | None = None
    query: str = ""
    events: tuple[Event, ...] = EVENTS
    secret: Text | None = None
    level: Level | None = None

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("give either `url` or `command`")
        if self.command and self.secret:
            raise ValueError("`secret` signs what is sent to a `url`; a `command` needs none")
        return self

    @model_validator(mode="after")
    def _level_needs_alerts(self) -> Self:
        if self.level and "alert" not in self.events:
            raise ValueError('`level` chooses among alerts, which are sent only if `events` names "alert"')
        return self


def _public_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.query or "@" in parts.netloc:
        raise ValueError("it goes into messages, so give the pages' address without a query or a password")
    return url.rstrip("/")


class _Web(Keys):
    url: Annotated[Url, AfterValidator(_public_address)] | None = None
    token: Text | None = None
    token_file: Text | None = None
    allowed_hosts: tuple[Text, ...] = ()
    query_timeout: TimeLimit = WebSettings().query_timeout

    @model_validator(mode="after")
    def _one_token(self) -> Self:
        if self.token and self.token_file:
            raise ValueError("give `token` or `token_file`, not both")
        return self


class _Retention(Keys):
    history: Annotated[float | None, BeforeValidator(_kept_for)] = None
    releases: Annotated[float | None, BeforeValidator(_kept_for)] = None


def _rule_levels(table: object) -> dict[str, LevelSetting]:
    if not isinstance(table, dict):
        raise ValueError('must be a table of rules and levels, such as { publisher-new = "off" }')
    levels: dict[str, LevelSetting] = {}
    for key, value in table.items():
        rule = key.strip().lower().replace("_", "-")
        if rule not in RULE_NAMES:
            near = closest(rule, [*RULE_NAMES, "packages"])
            hint = f"did you mean {near!r}?" if near else f"there is {', '.join(RULE_NAMES)}"
            raise ValueError(f"there is no rule {key!r}: {hint}")
        wanted = "off" if value is False else str(value).strip().lower()
        level = next((it for it in get_args(LevelSetting) if it == wanted), None)
        if level is None:
            raise ValueError(f'the level of {rule} must be "high", "low" or "off", not {value!r}')
        levels[rule] = level
    return levels


def _alerts(table: object) -> RuleLevels:
    packages = table.get("packages", {}) if isinstance(table, dict) else {}
    if not isinstance(packages, dict):
        raise ValueError('`packages` holds a table for each glob, such as [alerts.packages."@acme/*"]')
    general = {key: it for key, it in table.items() if key != "packages"} if isinstance(table, dict) else table
    return RuleLevels(_rule_levels(general), {glob.strip(): _rule_levels(it) for glob, it in packages.items()})


class _File(Keys):
    failing_after: int = Field(Settings().failing_after, ge=1)
    max_crawls: int = Field(Settings().max_crawls, ge=0)
    defaults: CommonKeys
    notify: tuple[_Notify, ...] = ()
    web: _Web
    retention: _Retention
    alerts: Annotated[Any, AfterValidator(_alerts)] = Field(default_factory=RuleLevels)


def load_settings(directory: Path) -> Settings:
    """The settings in listwatch.toml, or the defaults if there is none. Raises ConfigError with every fault."""
    file = settings_file(directory)
    if file is None:
        return Settings(directory=directory.absolute())
    document = read_document(file)
    # With every table present, a key in the wrong place is told where it belongs.
    absent = {"defaults", "web", "retention"} - {key.strip().lower() for key in document.keys}
    keys = validate(document, {name: {} for name in sorted(absent)} | document.keys, _File)
    notify, disabled = _targets(document, keys.notify, keys.web.url)
    return Settings(
        defaults={key: value for key, value in keys.defaults if value is not None},
        notify=notify,
        disabled_targets=disabled,
        failing_after=keys.failing_after,
        max_crawls=keys.max_crawls,
        web=replace(_web(document, keys.web), url=keys.web.url),
        retention=Retention(keys.retention.history, keys.retention.releases),
        alerts=keys.alerts,
        directory=document.directory,
    )


def _targets(
    document: Document, tables: tuple[_Notify, ...], web_url: str | None
) -> tuple[tuple[NotifyTarget, ...], dict[str, str]]:
    targets, disabled, problems = [], {}, []
    seen: Counter[str] = Counter()
    for number, table in enumerate(tables):
        name = table.name or _default_name(table)
        seen[name] += 1
        if seen[name] > 1:
            if table.name:
                problems.append(document.problem(("notify", number, "name"), f"another target is named {name!r}"))
            name = f"{name}-{seen[name]}"
        try:
            targets.append(_target(name, table, web_url, document.directory))
        except MissingSecret as error:
            reason = f"the target {name} is off: {'; '.join(error.problems)}"
            disabled[name] = document.problem(("notify", number), reason)
    if problems:
        raise ConfigError(*problems)
    return tuple(targets), disabled


def _target(name: str, table: _Notify, web_url: str | None, directory: Path) -> NotifyTarget:
    """Raises MissingSecret."""
    url = expand(table.url or "").strip()
    if table.url and not _SCHEME.match(url):
        raise MissingSecret(f"with its variables filled in, `url` {_NOT_A_TARGET}")
    return NotifyTarget(
        name,
        url,
        query=table.query.strip(),
        events=table.events,
        secret=table.secret and expand(table.secret),
        level=table.level or "high",
        web_url=web_url,
        command=tuple(map(expand, table.command)),
        directory=directory if table.command else None,
        timeout=table.timeout,
    )


def _default_name(table: _Notify) -> str:
    """Made from the URL or command as written, so that it outlasts a variable's value."""
    if not (url := table.url):
        return f"command-{hashlib.sha256(repr(table.command).encode()).hexdigest()[:6]}"
    # An Apprise "host" may be a token, and is left out.
    label = scheme[1].lower() if (scheme := _SCHEME.match(url)) else "notify"
    if label in ("http", "https") and (host := host_of(url)) and "$" not in host:
        label = host
    return f"{label}-{hashlib.sha256(url.encode()).hexdigest()[:6]}"


def _web(document: Document, table: _Web) -> WebSettings:
    hosts = tuple(host.lower() for host in table.allowed_hosts)
    try:
        token = read_secret(table.token_file, document.directory) if table.token_file else table.token
        return WebSettings(
            expand(table.token) if table.token else token, hosts, table.query_timeout, token_file=table.token_file
        )
    except MissingSecret as error:
        problem = document.problem(("web", "token" if table.token else "token_file"), "; ".join(error.problems))
        return WebSettings(token_hex(), hosts, table.query_timeout, problem, table.token_file)


def with_current_token(settings: Settings) -> Settings:
    """The settings, with what their `token_file` holds by now."""
    if not settings.web.token_file:
        return settings
    try:
        web = replace(settings.web, token=read_secret(settings.web.token_file, settings.directory), problem=None)
    except MissingSecret as error:
        web = replace(settings.web, token=token_hex(), problem=f"web.token_file: {'; '.join(error.problems)}")
    return replace(settings, web=web)
