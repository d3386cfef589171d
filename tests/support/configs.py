"""Writing a configuration directory and loading it, with two source types of the tests' own."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from listwatch.config.loading import load_config
from listwatch.config.values import LocalPath
from listwatch.errors import ConfigError
from listwatch.extract.base import Options

MINIMAL = 'type = "directory"\nurl = "https://example.org/pub/"\n'


class Column(BaseModel):
    model_config = ConfigDict(extra="forbid")

    selector: str
    date_format: str | None = None


class TableOptions(Options):
    projects: list[str] = Field(default_factory=list)
    versions: int | Literal["all"] = 1
    manifest: LocalPath | None = Field(None, alias="from")
    fields: dict[str, str | Column] = Field(default_factory=dict)


class CrashingOptions(Options):
    @field_validator("url")
    @classmethod
    def _crash(cls, url):
        raise KeyError("oops")


MODELS = {"directory": Options, "table": TableOptions, "crashing": CrashingOptions}
TYPES = [*MODELS, "unloadable"]


def options_model(name):
    if name not in MODELS:
        raise ConfigError("the plug-in failed to import")
    return MODELS[name]


def load(directory, files):
    """`files` maps paths below the directory to text or bytes."""
    for path, content in files.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_config(directory, options_model, TYPES)
