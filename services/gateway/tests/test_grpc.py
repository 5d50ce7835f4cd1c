import grpc
import pytest

from citewell.codec import to_json
from citewell.v1.collections_pb2 import Collection
from citewell.v1.documents_pb2 import UploadDocumentRequest
from citewell.v1.documents_pb2_grpc import DocumentServiceStub
from citewell.v1.runs_pb2 import CreateRunRequest, StreamRunEventsRequest
from citewell.v1.runs_pb2_grpc import RunServiceStub
from citewell_common.auth.caller import bearer
from tests.support.model_server import Gate, Says
from tests.support.runs import QUESTION, shown_text, until


@pytest.fixture
def channel(stack):
    with grpc.insecure_channel(stack.grpc_address) as channel:
        yield channel


def test_a_grpc_client_streams_an_answer_as_it_is_written(stack, channel, agent, model):
    model.script(Says(["It is ", gate := Gate(), "28 days [1]."]))
    runs, key = RunServiceStub(channel), bearer(stack.admin_key)
    run = runs.CreateRun(CreateRunRequest(agent=agent, question=QUESTION), metadata=key)
    events = runs.StreamRunEvents(StreamRunEventsRequest(id=run.id), metadata=key)
    start = until(events, "answer_delta")
    assert shown_text(start) == "It is "
    gate.set()
    assert shown_text([*start, *events]) == "It is 28 days [1]."


def test_every_protocol_gives_the_same_citations(stack, channel, admin, http, agent):
    request = CreateRunRequest(agent=agent, question=QUESTION, wait=True)
    over_grpc = to_json(RunServiceStub(channel).CreateRun(request, metadata=bearer(stack.admin_key)))
    over_sse = to_json(admin.ask(QUESTION, agent=agent))
    over_rest = http.post("/api/v1/runs", json=to_json(request)).json()
    as_openai = http.post(
        "/v1/chat/completions", json={"model": agent, "messages": [{"role": "user", "content": QUESTION}]}
    ).json()
    assert (
        over_grpc["citations"]
        == over_sse["citations"]
        == over_rest["citations"]
        == as_openai["citations"]
        != []
    )


def test_a_file_is_uploaded_in_pieces(stack, channel, admin, name):
    admin.apply(Collection(name=name))
    pieces = [
        UploadDocumentRequest(collection=name, path="a.txt", content=b"One, "),
        UploadDocumentRequest(content=b"two."),
    ]
    assert (
        DocumentServiceStub(channel).UploadDocument(iter(pieces), metadata=bearer(stack.admin_key)).size_bytes
        == 9
    )


@pytest.mark.parametrize(
    ("key", "fields", "status", "message"),
    [
        ("cw_wrong", {}, grpc.StatusCode.UNAUTHENTICATED, "API key is wrong"),
        (None, {"agent": "nobody"}, grpc.StatusCode.INVALID_ARGUMENT, "question is required"),
        (
            None,
            {"agent": "nobody", "question": "a"},
            grpc.StatusCode.NOT_FOUND,
            "agent 'nobody' was not found",
        ),
    ],
)
def test_a_bad_call_gets_its_status_and_cause(stack, channel, key, fields, status, message):
    with pytest.raises(grpc.RpcError) as raised:
        RunServiceStub(channel).CreateRun(CreateRunRequest(**fields), metadata=bearer(key or stack.admin_key))
    assert raised.value.code() == status
    assert message in raised.value.details()
