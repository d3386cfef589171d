"""listwatch.toml, as the rest of the program sees it once validated. Durations are in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from listwatch.model.alert import Level, RuleLevels

Event = Literal["changes", "baseline", "failing", "recovered", "alert"]
#: What a target gets unless it says otherwise.
EVENTS: tuple[Event, ...] = get_args(Event)
NOTIFY_TIMEOUT = 20.0


@dataclass(frozen=True, slots=True)
class NotifyTarget:
    #: Unique, safe to show, and the same from run to run: the target's position in the log is stored under it.
    name: str
    #: Empty for a `command`.
    url: str = field(repr=False)
    query: str = ""
    events: tuple[Event, ...] = EVENTS
    secret: str | None = field(default=None, repr=False)
    #: The lowest level of the alerts that it is sent.
    level: Level = "high"
    #: Where the links in its messages lead: `url` under [web].
    web_url: str | None = None
    #: A program and its arguments, which is run in `directory` and reads each message on its standard input.
    command: tuple[str, ...] = field(default=(), repr=False)
    directory: Path | None = None
    #: Seconds within which it must have taken a message.
    timeout: float = NOTIFY_TIMEOUT


@dataclass(frozen=True, slots=True)
class WebSettings:
    #: From `token` or `token_file`.
    token: str | None = field(default=None, repr=False)
    allowed_hosts: tuple[str, ...] = ()
    query_timeout: float = 10
    #: Why the token could not be read. `token` is then random, so that a server started anyway lets nobody in.
    problem: str | None = None
    #: The address at which people reach the pages, without a last slash.
    url: str | None = None
    #: The path as written, to read it again while listwatch.toml is faulty.
    token_file: str | None = None


@dataclass(frozen=True, slots=True)
class Retention:
    """For how many seconds history and old releases are kept. None is for ever."""

    history: float | None = None
    releases: float | None = None


@dataclass(frozen=True, slots=True)
class Settings:
    #: The keys set under [defaults], validated, with their secrets not yet expanded.
    defaults: Mapping[str, Any] = field(default_factory=dict, repr=False)
    notify: tuple[NotifyTarget, ...] = ()
    #: Targets that are left out of `notify` because a variable is not set: name and reason.
    disabled_targets: Mapping[str, str] = field(default_factory=dict)
    failing_after: int = 2
    #: Sources that the daemon crawls at once; 0 is no limit.
    max_crawls: int = 0
    web: WebSettings = WebSettings()
    retention: Retention = Retention()
    alerts: RuleLevels = field(default_factory=RuleLevels)
    #: Where the file's relative paths start.
    directory: Path = Path()
