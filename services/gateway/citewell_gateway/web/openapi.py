"""The OpenAPI description of the REST routes, with the protos' comments."""

from functools import cache
from importlib import resources
from inspect import cleandoc
from typing import Any

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from citewell.codec import enum_name, enum_names, map_value
from citewell.fields import is_choice, is_map, is_output_only, is_secret, option
from citewell.routes import VARIABLE, Route, routes
from citewell.v1 import options_pb2
from citewell.v1.roles_pb2 import Permission
from citewell_gateway.web.requests import HEADERS, path_parameter

Json = dict[str, Any]

_SCALARS: dict[int, Json] = {
    FieldDescriptor.TYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.TYPE_BYTES: {"type": "string", "contentEncoding": "base64"},
    FieldDescriptor.TYPE_DOUBLE: {"type": "number"},
    FieldDescriptor.TYPE_FLOAT: {"type": "number"},
    FieldDescriptor.TYPE_INT32: {"type": "integer", "format": "int32"},
    FieldDescriptor.TYPE_INT64: {"type": "integer", "format": "int64"},
    FieldDescriptor.TYPE_STRING: {"type": "string"},
}
_WELL_KNOWN: dict[str, Json] = {
    "citewell.v1.Json": {},
    "google.protobuf.Empty": {"type": "object"},
    "google.protobuf.FieldMask": {"type": "string"},
    "google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
}
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_ERROR_FIELDS = {"code": {"type": "integer"}, "status": {"type": "string"}, "message": {"type": "string"}}
_ERROR = {"type": "object", "properties": {"error": {"type": "object", "properties": _ERROR_FIELDS}}}


def describe_rest_routes(document: Json) -> Json:
    """Adds them to FastAPI's description of the routes that are written by hand."""
    components = document.setdefault("components", {})
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"key": []}]
    describer = _Describer(components.setdefault("schemas", {}))
    components["schemas"]["Error"] = _ERROR
    for route in routes().values():
        path = VARIABLE.sub(lambda match: f"{{{path_parameter(match['field'])}}}", route.template)
        document["paths"].setdefault(path, {})[route.verb.lower()] = describer.operation(route)
    return document


class _Describer:
    def __init__(self, schemas: Json) -> None:
        self._schemas = schemas

    def operation(self, route: Route) -> Json:
        method = route.method
        reply_type = "text/event-stream" if method.server_streaming else "application/json"
        error = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
        operation = {
            "operationId": method.name,
            "tags": [method.containing_service.name.removesuffix("Service")],
            "description": _comments()[method.full_name],
            "x-permission": enum_name(Permission, option(method, options_pb2.permission)),
            "parameters": self._parameters(route),
            "responses": {
                "200": {
                    "description": "Success",
                    "content": _FILE
                    if route.is_download
                    else {reply_type: {"schema": self._named(method.output_type)}},
                },
                "default": {"description": "Failure", "content": error},
            },
        }
        if route.body:
            operation["requestBody"] = {"required": True, "content": self._body(route)}
        return operation

    def _body(self, route: Route) -> Json:
        request = route.method.input_type
        if route.method.client_streaming:
            return _FILE
        schema = (
            self._named(request) if route.body == "*" else self._value(request.fields_by_name[route.body])
        )
        return {"application/json": {"schema": schema}}

    def _parameters(self, route: Route) -> list[Json]:
        text = {"schema": {"type": "string"}}
        headers = (
            header for name, header in HEADERS.items() if name in route.method.input_type.fields_by_name
        )
        return [
            *(
                {"name": path_parameter(field), "in": "path", "required": True, **text}
                for field in route.path_fields
            ),
            *(
                {
                    "name": field.name,
                    "in": "query",
                    "style": "deepObject" if is_map(field) else "form",
                    "schema": self._value(field),
                    **_about(field),
                }
                for field in route.query_fields
            ),
            *({"name": header, "in": "header", **text} for header in headers),
        ]

    def _named(self, kind: Descriptor | EnumDescriptor) -> Json:
        if kind.full_name in _WELL_KNOWN:
            return _WELL_KNOWN[kind.full_name]
        if kind.name not in self._schemas:
            schema = self._schemas[kind.name] = _about(kind)
            if isinstance(kind, EnumDescriptor):
                schema.update(type="string", enum=list(enum_names(kind).values()))
            else:
                schema.update(
                    type="object", properties={field.name: self._property(field) for field in kind.fields}
                )
        return {"$ref": f"#/components/schemas/{kind.name}"}

    def _property(self, field: FieldDescriptor) -> Json:
        schema = self._value(field)
        may_be_unspecified = field.enum_type and not field.is_repeated
        if may_be_unspecified or (field.has_presence and not is_choice(field)):
            schema = {"anyOf": [schema, {"type": "null"}]}
        flags = {"readOnly": is_output_only(field), "writeOnly": is_secret(field)}
        return schema | _about(field) | {flag: True for flag, holds in flags.items() if holds}

    def _value(self, field: FieldDescriptor) -> Json:
        if is_map(field):
            return {"type": "object", "additionalProperties": self._value(map_value(field))}
        kind = field.message_type or field.enum_type
        item = self._named(kind) if kind else _SCALARS[field.type]
        return {"type": "array", "items": item} if field.is_repeated else item


def _about(descriptor: Descriptor | EnumDescriptor | FieldDescriptor) -> Json:
    comment = _comments().get(descriptor.full_name)
    return {"description": comment} if comment else {}


@cache
def _comments() -> dict[str, str]:
    """By full name. Generated modules drop comments, so they come from the descriptor set of the build."""
    files = FileDescriptorSet.FromString((resources.files("citewell.v1") / "descriptors.binpb").read_bytes())
    comments = {}
    for file in (file for file in files.file if file.package == "citewell.v1"):
        for location in (place for place in file.source_code_info.location if place.leading_comments):
            # A path alternates a field's number with an index into that field.
            node: Any = file
            names = [file.package]
            for number, index in zip(location.path[::2], location.path[1::2], strict=False):
                node = getattr(node, node.DESCRIPTOR.fields_by_number[number].name)[index]
                names.append(node.name)
            comments[".".join(names)] = cleandoc(location.leading_comments).replace("\n", " ")
    return comments
