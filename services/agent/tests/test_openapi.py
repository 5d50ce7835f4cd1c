import pytest
import yaml

from citewell.errors import FailedPrecondition
from citewell.v1.tools_pb2 import ListToolFunctionsRequest, OpenApiTool
from citewell.values import unpacked
from citewell_agent.tools.remote.openapi import endpoints_in
from tests.support.model_protocols import ToolCall
from tests.support.model_server import Says
from tests.support.tool_server import Reply

DOCUMENT = """
openapi: 3.0.3
servers: [{url: /v1}]
paths:
  /parts/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      summary: Look up a part.
      parameters:
        - {name: fields, in: query, schema: {type: array, items: {type: string}}}
        - {name: X-Site, in: header, schema: {type: string}}
    put:
      operationId: replace part
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Part'}}}}
  /photos:
    post:
      requestBody: {content: {multipart/form-data: {}}}
components:
  parameters:
    id: {name: id, in: path, required: true, schema: {type: integer}}
  schemas:
    Part:
      type: object
      required: [name]
      properties:
        name: {type: string, nullable: true, example: 2024-01-01}
        parts: {type: array, items: {$ref: '#/components/schemas/Part'}}
"""


@pytest.fixture
def url(tool_server):
    tool_server.replies["/api.yaml"] = Reply(DOCUMENT)
    return f"{tool_server.url}/api.yaml"


def functions_of(client, name):
    listed = client.tools.ListToolFunctions(ListToolFunctionsRequest(name=name)).functions
    return {function.name: function for function in listed}


def test_each_operation_is_a_function(admin, tool, url):
    functions = functions_of(admin, tool(openapi={"url": url}))
    assert list(functions) == ["get_parts_id", "replace_part"]
    assert functions["get_parts_id"].description == "Look up a part."
    schema = unpacked(functions["replace_part"].parameters)
    assert (schema["required"], schema["properties"]["name"]) == (
        ["id", "name"],
        {"type": ["string", "null"]},
    )


@pytest.mark.parametrize("inline", [False, True])
def test_arguments_go_where_the_document_says(admin, agentic, model, tool, tool_server, url, inline):
    given = {"document": yaml.safe_load(DOCUMENT), "base_url": f"{tool_server.url}/v1"}
    tool(openapi=given if inline else {"url": url}, auth={"type": "bearer", "secret": "the-key"})
    calls = [
        ToolCall("get_parts_id", {"id": "7", "fields": ["a", "b c"], "X-Site": "Oslo"}),
        ToolCall("replace_part", {"id": 7, "name": None, "parts": [{"name": "bolt"}]}),
    ]
    model.script(Says(calls), Says(["Done."]))
    admin.ask("Do it.", agent=agentic)
    read, write = tool_server.requests[-2:]
    assert (read.path, read.query, read.headers["x-site"]) == (
        "/v1/parts/7",
        {"fields": ["a", "b c"]},
        "Oslo",
    )
    assert (write.method, write.json) == ("PUT", {"name": None, "parts": [{"name": "bolt"}]})
    assert write.headers["authorization"] == "Bearer the-key"


def test_operations_can_be_chosen(admin, tool, url):
    assert list(functions_of(admin, tool(openapi={"url": url, "operations": ["replace part"]}))) == [
        "replace_part"
    ]
    with pytest.raises(FailedPrecondition, match="no operation 'delete'"):
        functions_of(admin, tool(openapi={"url": url, "operations": ["delete"]}))


def test_a_page_that_is_no_document_is_named_as_the_cause(admin, tool, tool_server):
    tool_server.replies["/docs"] = Reply("<html>Swagger UI</html>")
    with pytest.raises(FailedPrecondition, match="not OpenAPI 3"):
        functions_of(admin, tool(openapi={"url": f"{tool_server.url}/docs"}))


def test_a_yaml_document_means_what_it_says():
    document = """
openapi: 3.0.0
servers: [{url: "https://example.com"}]
paths:
  /a:
    get:
      operationId: list
      parameters:
        - {name: no, in: query, required: true, schema: {enum: [SE, NO, 12:30]}}
        - {name: most, in: query, schema: {type: integer, maximum: "1000"}}
    post: {operationId: list, requestBody: {content: {"*/*": {schema: {type: string}}}}}
"""
    first, second = endpoints_in(document, OpenApiTool())
    assert first.parameters["properties"] == {
        "no": {"enum": ["SE", "NO", "12:30"]},
        "most": {"type": "integer"},
    }
    assert (first.parameters["required"], second.name, second.body_type) == (
        ["no"],
        "list_2",
        "application/json",
    )
