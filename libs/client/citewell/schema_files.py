"""JSON Schemas and OpenAPI documents, which are JSON or YAML 1.2. In PyYAML's 1.1, `NO` is false."""

import json
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from citewell.errors import InvalidArgument


def json_or_yaml(content: str | bytes, name: str) -> Any:
    try:
        with suppress(ValueError):
            return json.loads(content)
        return YAML(typ="safe", pure=True).load(content)
    except (RecursionError, ValueError, YAMLError) as error:
        raise InvalidArgument(f"{name} is not valid JSON or YAML: {error}") from None
