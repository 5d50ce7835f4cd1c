"""Resources as YAML or JSON files."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import yaml
from google.protobuf.message import Message

from citewell.codec import from_json, to_json
from citewell.errors import InvalidArgument
from citewell.fields import fields_of, is_map, is_output_only, is_secret
from citewell.kinds import kind_named, kind_of


class _Loader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        # A forgotten `---` repeats keys, and PyYAML would keep only the last resource.
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"{key.value!r} is given twice; is a '---' missing between two resources?"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return node


def load(content: bytes | str, variables: Mapping[str, str]) -> list[Any]:
    """Reads every resource, with `${NAME}` in secret fields taken from `variables`."""
    documents = [document for document in documents_in(content) if document is not None]
    items = [
        item for document in documents for item in (document if isinstance(document, list) else [document])
    ]
    resources = [_resource(item, number, variables) for number, item in enumerate(items, 1)]
    if not resources:
        raise InvalidArgument("there are no resources in it")
    names = Counter((kind_of(resource).name, resource.name.casefold()) for resource in resources)
    for (kind, name), count in names.items():
        if count > 1:
            raise InvalidArgument(f"{kind} {name!r} is in it {count} times")
    return resources


def documents_in(content: bytes | str) -> list[Any]:
    try:
        # PyYAML reads most JSON, but not tabs for indents or escaped emoji.
        with suppress(ValueError):
            return [json.loads(content)]
        return list(yaml.load_all(content, _Loader))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise InvalidArgument(f"not valid YAML or JSON{where}: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        raise InvalidArgument(f"not UTF-8 text: {error.reason} at position {error.position}") from None
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"not valid YAML or JSON: {error}") from None


def _resource(item: object, number: int, variables: Mapping[str, str]) -> Any:
    if not isinstance(item, dict) or not isinstance(item.get("kind"), str):
        raise InvalidArgument(f"resource {number} needs a kind, as in 'kind: Agent'")
    kind = kind_named(item["kind"])
    try:
        resource = from_json(kind.message, {key: value for key, value in item.items() if key != "kind"})
        if not resource.name:
            raise InvalidArgument("it needs a name")
        if kind.is_open_by_default and item.get("readers") == [] and not resource.etag:
            # The server can't tell an empty list from none, and would open it to everyone.
            raise InvalidArgument("readers is empty; name yourself to keep it private, or write [everyone]")
        _expand_secrets(resource, variables)
    except InvalidArgument as error:
        raise InvalidArgument(f"{kind.name} {item.get('name') or number!r}: {error}") from None
    return resource


def _expand_secrets(message: Message, variables: Mapping[str, str]) -> None:
    for field, value in message.ListFields():
        if is_secret(field) and is_map(field):
            value.update({name: _expand(secret, variables) for name, secret in value.items()})
        elif is_secret(field):
            setattr(message, field.name, _expand(value, variables))
        elif isinstance(value, Message):
            _expand_secrets(value, variables)


def _expand(secret: str, variables: Mapping[str, str]) -> str:
    def value(reference: re.Match[str]) -> str:
        if not variables.get(reference[1]):
            raise InvalidArgument(f"the environment variable {reference[1]} is not set")
        return variables[reference[1]]

    return re.sub(r"\$\{(\w+)\}", value, secret)


def dump(resources: Iterable[Message]) -> str:
    """YAML that `load` reads back."""
    return yaml.safe_dump_all(map(_manifest, resources), sort_keys=False, allow_unicode=True)


def _manifest(resource: Message) -> dict[str, Any]:
    # The etag stays, so that applying an old copy can't undo what others have changed since.
    hidden = {field.name for field in fields_of(resource) if is_output_only(field)} - {"etag"}
    fields = {name: value for name, value in to_json(resource, sparse=True).items() if name not in hidden}
    if kind_of(resource).is_open_by_default and "etag" in fields:
        fields.setdefault("readers", [])
    return {"kind": kind_of(resource).name, **fields}
