"""The names that other programs can reach, one a line. It runs on a release and on today's source alike.

A release's `surface.txt` holds those of them that its user docs show.
"""

import inspect
from importlib import import_module

import typer
from pydantic import BaseModel

from bsdetector import Settings
from bsdetector.cli.main import app
from bsdetector.settings import variable_name

PUBLIC_MODULES = ("bsdetector", "bsdetector_schemas", "nli_onnx")


def surface(registry):
    """Commands, flags, settings, topics, public imports, and the metrics in the Prometheus `registry`."""
    return {*_commands(), *_settings(), *_metrics(registry), *_imports()}


def _commands():
    root = typer.main.get_command(app)
    for name, command in {"bsdetector": root, **root.commands}.items():
        yield f"command {name}"
        for parameter in command.params:
            if parameter.param_type_name == "option":
                yield from (f"flag {name} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts))


def _settings():
    for name, field in Settings.model_fields.items():
        yield f"setting {name}"
        if name.startswith("openai_"):
            yield f"setting {name} from {variable_name(name)}"
        if name.startswith("topic_") and isinstance(field.default, str):
            yield f"topic {field.default}"


def _metrics(registry):
    for collector in registry._collector_to_names:
        if hasattr(collector, "_labelnames"):
            yield f"metric {collector._name} {collector._type} ({', '.join(collector._labelnames)})"


def _imports():
    yield from (f"import bsdetector.client.{name}" for name in import_module("bsdetector.client").__all__)
    exported = {module: import_module(module).__all__ for module in PUBLIC_MODULES}
    for module, names in (exported | {"bsdetector.kafka.producer": ["Producer"]}).items():
        for name in names:
            yield from _members(f"import {module}.{name}", getattr(import_module(module), name))


def _members(name, value):
    yield name
    if inspect.isfunction(value):
        named = (each for each in inspect.signature(value).parameters.values() if "*" not in str(each)[:1])
        yield from (f"{name}({each.name})" for each in named if each.name not in ("self", "cls"))
    elif inspect.isclass(value) and issubclass(value, BaseModel):
        if value is not Settings:
            yield from (f"{name}.{field}" for field in value.model_fields)
    elif inspect.isclass(value) and not issubclass(value, Exception):
        for member, each in inspect.getmembers(value):
            if member in ("__init__", "__enter__", "__aenter__") or not member.startswith("_"):
                yield from _members(f"{name}.{member}", each)
