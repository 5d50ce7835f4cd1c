"""Reads an OpenAPI 3 document as endpoints."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any
from urllib.parse import urljoin

from citewell.errors import InvalidArgument
from citewell.schema_files import json_or_yaml
from citewell.v1.tools_pb2 import OpenApiTool
from citewell_agent.tools.parameters import Schema, checked, inlined, pointed_at
from citewell_agent.tools.remote.access import chosen
from citewell_agent.tools.remote.endpoints import PLACEHOLDER, WHOLE_BODY, Endpoint, QueryStyle
from citewell_common.web import SAFE_METHODS, CallFailure

MAX_OPERATIONS = 128  # the most that OpenAI takes in a request

_METHODS = ("get", "head", "post", "put", "patch", "delete")
_BODY_TYPES = re.compile(r"application/([\w.-]+\+)?json\b.*|application/x-www-form-urlencoded\b.*|\*/\*")
_NOT_THE_MODELS_TO_SET = ("accept", "authorization", "content-length", "content-type", "cookie", "host")


def endpoints_in(text: str, tool: OpenApiTool) -> list[Endpoint]:
    try:
        document = _parsed(text)
        found = _by_name(operation for operation in _operations(document) if operation.can_be_called)
        names = chosen(tool.operations, list(found))
        if not 0 < len(names) <= MAX_OPERATIONS:
            raise CallFailure(f"it has {len(names)} operations; name 1 to {MAX_OPERATIONS} in `operations`")
        return [replace(found[name].endpoint(tool), name=name) for name in names]
    except InvalidArgument as error:
        raise CallFailure(str(error)) from None
    except KeyError as error:
        raise CallFailure(f"its document is not valid OpenAPI: a parameter or server lacks {error}") from None
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise CallFailure(f"its document is not valid OpenAPI ({error!r})") from None


def _parsed(text: str) -> Schema:
    document = json_or_yaml(text.removeprefix("\ufeff"), "its document")
    if not isinstance(document, dict) or not str(document.get("openapi")).startswith("3"):
        raise CallFailure("its document is not OpenAPI 3; a Swagger 2 one must be converted first")
    return document


def _by_name(operations: Iterable["_Operation"]) -> dict[str, "_Operation"]:
    found: dict[str, _Operation] = {}
    for operation in operations:
        names = chain([operation.name], (f"{operation.name}_{number}" for number in count(2)))
        found[next(name for name in names if name not in found)] = operation
    return found


def _operations(document: Schema) -> Iterator["_Operation"]:
    for path, item in (document.get("paths") or {}).items():
        shared = _followed(document, item) if path.startswith("/") else {}
        yield from (_Operation(document, path, shared, method) for method in _METHODS if method in shared)


def _followed(document: Schema, node: Any) -> Schema:
    for _ in range(10):
        if "$ref" not in (node or {}):
            return node or {}
        reference, node = node["$ref"], pointed_at(document, node["$ref"])
        if node is None:
            raise CallFailure(f"its document refers to {reference}, which is not in it")
    raise CallFailure("its document's references go round in a circle")


@dataclass(frozen=True)
class _Operation:
    document: Schema
    path: str
    shared: Schema  # by the path's operations
    method: str

    @property
    def own(self) -> Schema:
        return self.shared[self.method] or {}

    @property
    def name(self) -> str:
        return str(self.own.get("operationId") or re.sub(r"\W+", "_", self.method + self.path).strip("_"))

    @property
    def body(self) -> Schema:
        return _followed(self.document, self.own.get("requestBody"))

    @property
    def body_type(self) -> str:
        types = filter(_BODY_TYPES.fullmatch, self.body.get("content") or ())
        return min(types, key=lambda media_type: "json" not in media_type, default="")

    @property
    def can_be_called(self) -> bool:
        """A model has no file to upload."""
        return bool(self.body_type) or not self.body.get("content")

    def endpoint(self, tool: OpenApiTool) -> Endpoint:
        parameters = self._parameters()
        properties = {name: self._schema_of(each) for name, each in parameters.items()}
        required = [name for name, each in parameters.items() if each.get("required") or each["in"] == "path"]
        body = self._schema_of(self.body["content"][self.body_type] or {}) if self.body_type else {}
        fields = {
            name: each
            for name, each in body.get("properties", {}).items()
            if not (isinstance(each, dict) and each.get("readOnly"))
        }
        is_plain = (
            bool(fields)
            and fields.keys().isdisjoint(properties)
            and body.keys().isdisjoint(["allOf", "anyOf", "oneOf"])
        )
        if is_plain:
            properties |= fields
            required += [name for name in body.get("required", ()) if name in fields]
        elif self.body_type:
            properties[WHOLE_BODY] = body
            required += [WHOLE_BODY] * bool(self.body.get("required"))
        schema = {"properties": properties, "required": required, "additionalProperties": False}
        return Endpoint(
            name=self.name,
            description="\n".join(
                str(self.own[key]) for key in ("summary", "description") if self.own.get(key)
            ),
            parameters=checked(json.loads(json.dumps(schema, default=str))),  # YAML has dates
            read_only=self.method.upper() in SAFE_METHODS,
            method=self.method.upper(),
            url=(tool.base_url or self._server(tool.url)).rstrip("/") + self.path,
            in_query={name: _style(each) for name, each in parameters.items() if each["in"] == "query"},
            in_headers=tuple(name for name, each in parameters.items() if each["in"] == "header"),
            body_type=self.body_type.replace("*/*", "application/json"),
            body_is_argument=not is_plain,
        )

    def _parameters(self) -> dict[str, Schema]:
        listed = (*(self.shared.get("parameters") or ()), *(self.own.get("parameters") or ()))
        return {
            str(each["name"]): each
            for each in (_followed(self.document, each) for each in listed)
            if each["in"] in ("path", "query")
            or (each["in"] == "header" and each["name"].lower() not in _NOT_THE_MODELS_TO_SET)
        }

    def _schema_of(self, holder: Schema) -> Schema:
        described = {"description": str(holder["description"])} if holder.get("description") else {}
        return inlined(holder.get("schema"), self.document) | described

    def _server(self, document_url: str) -> str:
        servers = self.own.get("servers") or self.shared.get("servers") or self.document.get("servers")
        server: Schema = servers[0] if servers else {"url": "/"}
        url = urljoin(
            document_url,
            PLACEHOLDER.sub(lambda match: str(server["variables"][match[1]]["default"]), server["url"]),
        )
        if not url.startswith(("http://", "https://")):
            raise CallFailure("its document names no server; set `base_url`")
        return url


def _style(parameter: Schema) -> QueryStyle:
    if parameter.get("style") == "deepObject":
        return "deep"
    return "exploded" if parameter.get("explode", True) else "joined"
