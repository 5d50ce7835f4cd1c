"""What programs name outside the protos: commands, the SDK, other routes, chart values and settings."""

import inspect
import json
from importlib import import_module
from pathlib import Path
from unittest.mock import MagicMock

import typer

import citewell
from citewell import errors
from citewell_cli.main import COMMANDS, application
from citewell_cli.topology import SERVICES
from citewell_common.settings import Settings
from citewell_gateway.web.app import hand_written_routes

_VALUES_SCHEMA = Path(__file__).parents[2] / "charts/citewell/values.schema.json"


def interfaces():
    """For each, the names that it takes, and whether it needs them."""
    commands = (
        each
        for name in COMMANDS
        for each in _commands(f"citewell {name}", typer.main.get_command(application(name)).commands[name])
    )
    return dict(sorted([*commands, *_sdk(), *_routes(), *_chart(), *_settings()]))


def breaks(released, present):
    """What a program that was written against the released interfaces could trip over."""
    for interface, takes in released.items():
        if (now := present.get(interface)) is None:
            yield f"{interface} is gone"
            continue
        yield from (f"{interface} no longer takes {name}" for name in takes if name not in now)
        yield from (f"{interface} now needs {name}" for name in now if now[name] and not takes.get(name))


def _commands(path, command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    flags = [each for each in command.params if each not in arguments]
    takes = {f"{each.name} in place {place}": each.required for place, each in enumerate(arguments, 1)}
    yield path, takes | {name: each.required for each in flags for name in each.opts + each.secondary_opts}
    for name, child in getattr(command, "commands", {}).items():
        yield from _commands(f"{path} {name}", child)


def _sdk():
    yield "citewell.errors", {name: False for name in dir(errors) if _is_error(getattr(errors, name))}
    for client in (citewell.Client, citewell.AsyncClient):
        for name, method in inspect.getmembers(client, inspect.isfunction):
            if name == "__init__" or not name.startswith("_"):
                yield f"{client.__name__}.{name}", dict(_parameters(method))


def _parameters(function):
    parameters = (each for each in inspect.signature(function).parameters.values() if each.name != "self")
    for place, each in enumerate(parameters, 1):
        is_needed = each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        yield f"{each.name} in place {place}" if each.kind <= each.VAR_POSITIONAL else each.name, is_needed


def _is_error(value):
    return inspect.isclass(value) and issubclass(value, errors.CitewellError)


def _routes():
    for router in hand_written_routes(MagicMock()):
        for route in router.routes:
            yield from ((f"{method} {route.path}", {}) for method in route.methods or ["ANY"])


def _chart():
    schema = json.loads(_VALUES_SCHEMA.read_text())

    def below(path, part):
        part = schema["definitions"][part["$ref"].rpartition("/")[2]] if "$ref" in part else part
        yield from (f"{path}={choice}" for choice in part.get("enum", ()))
        for name, child in part.get("properties", {}).items():
            yield f"{path}.{name}"
            yield from below(f"{path}.{name}", child)

    yield "the chart", dict.fromkeys(below("", schema), False)


def _settings():
    for service in SERVICES:
        module = import_module(f"citewell_{service.replace('-', '_')}.settings")
        [own] = [each for each in Settings.__subclasses__() if each.__module__ == module.__name__]
        takes = {f"CITEWELL_{name.upper()}": field.is_required() for name, field in own.model_fields.items()}
        yield f"the {service} service", takes
