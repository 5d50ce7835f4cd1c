from concurrent.futures import ThreadPoolExecutor

import pytest

from citewell.errors import InvalidArgument, NotFound
from citewell.v1.models_pb2 import PROVIDER_OPENAI, Model
from citewell.v1.runs_pb2 import (
    RUN_STATUS_CANCELLED,
    RUN_STATUS_FAILED,
    RUN_STATUS_SUCCEEDED,
    CancelRunRequest,
    CreateRunRequest,
    GetRunRequest,
    ListRunsRequest,
)
from tests.support.model_server import Gate, ModelServer, Refuses, Says
from tests.support.runs import QUESTION, shown_text, until
from tests.support.waiting import eventually


def test_a_late_client_gets_the_same_story(admin, agent):
    run = admin.ask(QUESTION, agent=agent, wait=False)
    live, late = list(admin.events(run.id)), list(admin.events(run.id))
    types = ["run_started", "step_started", "sources", "answer_delta", "step_finished", "run_finished"]
    assert [event.type for event in late] == types
    assert shown_text(live) == shown_text(late) == "It is 28 days [1]."
    assert [event for event in live if event.type != "answer_delta"] == [
        event for event in late if event.type != "answer_delta"
    ]


def test_cancelling_ends_the_run_and_hangs_up_on_the_model(admin, agent, model):
    model.script(Says(["It is ", Gate()]))
    run = admin.ask(QUESTION, agent=agent, wait=False)
    events = admin.events(run.id)
    until(events, "answer_delta")
    assert admin.runs.CancelRun(CancelRunRequest(id=run.id)).status == RUN_STATUS_CANCELLED
    assert [event.run_finished.status for event in events] == [RUN_STATUS_CANCELLED]
    eventually(lambda: model.calls[0].abandoned)
    assert len(model.calls) == 1


def test_cancelling_a_finished_run_changes_nothing(admin, agent):
    run = admin.ask(QUESTION, agent=agent)
    assert admin.runs.CancelRun(CancelRunRequest(id=run.id)) == run


def test_an_idempotency_key_gives_one_run(admin, account, agent, model):
    request = CreateRunRequest(agent=agent, question=QUESTION, idempotency_key=agent, wait=True)
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(admin.runs.CreateRun, [request] * 4))
    assert ({(run.id, run.status) for run in runs}, len(model.calls)) == (
        {(runs[0].id, RUN_STATUS_SUCCEEDED)},
        1,
    )
    assert account().client.runs.CreateRun(request).id != runs[0].id
    request.question = "Another"
    with pytest.raises(InvalidArgument, match="already used for a different request"):
        admin.runs.CreateRun(request)


def test_runs_are_private(admin, outsider, account, handbook):
    client = account().client
    runs = [client.ask(QUESTION, collections=handbook) for _ in range(3)]
    assert list(client.items(client.runs.ListRuns, ListRunsRequest(page_size=2))) == runs[::-1]
    assert client.runs.ListRuns(ListRunsRequest(status=RUN_STATUS_FAILED)).runs == []
    for other in (admin, outsider):
        with pytest.raises(NotFound):
            other.runs.GetRun(GetRunRequest(id=runs[0].id))
        with pytest.raises(NotFound):
            other.runs.CancelRun(CancelRunRequest(id=runs[0].id))
        with pytest.raises(NotFound):
            next(other.events(runs[0].id))


def test_a_rate_limit_and_a_server_error_are_waited_out(admin, agent, model):
    model.script(Refuses(429, headers={"Retry-After": "2"}), Refuses(500), Says(["Done."]))
    assert admin.ask(QUESTION, agent=agent).output == "Done."
    assert model.calls[1].time - model.calls[0].time >= 2


def test_an_unreachable_model_fails_the_run_after_a_last_try_at_the_end_of_the_wait(admin, agent):
    with ModelServer() as closed:
        admin.apply(Model(name=agent, provider=PROVIDER_OPENAI, model="m", base_url=f"{closed.url}/v1"))
    events = list(admin.events(admin.ask(QUESTION, agent=agent).id))
    *waits, last = (event for event in events if event.type == "step_failed")
    assert [event.step_failed.will_retry for event in (*waits, last)] == [True] * len(waits) + [False]
    assert last.create_time.ToMilliseconds() - waits[0].create_time.ToMilliseconds() > 9900
    run = events[-1].run_finished
    assert (run.status, run.error_status) == (RUN_STATUS_FAILED, "unavailable")
    assert f"model '{agent}' at {closed.url}/v1 could not be reached" in run.error
    assert "gave up after waiting" in run.error


def test_an_answer_that_ends_just_after_its_cancellation_stays_out_of_the_conversation(admin, agent, model):
    model.script(Says(["It is ", gate := Gate(), "too late."]), Says(["Yes."]))
    run = admin.ask(QUESTION, agent=agent, wait=False)
    until(admin.events(run.id), "answer_delta")
    admin.runs.CancelRun(CancelRunRequest(id=run.id))
    gate.set()
    for _ in range(2):
        admin.ask("Still there?", agent=agent, conversation_id=run.conversation_id)
    assert "too late" not in model.calls[-1].text
