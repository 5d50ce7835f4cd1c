"""An answer that is cut off, and what it must come to."""

from citewell.v1.runs_pb2 import RUN_STATUS_SUCCEEDED
from tests.support.model_server import Gate, Says
from tests.support.runs import QUESTION, shown_text, until

ANSWER = "It is 28 days [1]."


def in_mid_answer(admin, agent, model):
    model.script(Says(["It is ", gate := Gate(), "28 days [1]."]), Says([ANSWER]))
    events = admin.events(admin.ask(QUESTION, agent=agent, wait=False).id)
    return until(events, "answer_delta"), events, gate


def assert_whole(events):
    run = events[-1].run_finished
    assert (run.status, run.output, shown_text(events)) == (RUN_STATUS_SUCCEEDED, ANSWER, ANSWER)
    assert run.id == events[0].run_started.id
    assert [citation.document for citation in run.citations] == ["time-off.md"]
