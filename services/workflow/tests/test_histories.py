from tests.support.model_server import Refuses, Says
from tests.support.runs import QUESTION
from tests.support.temporal import temporal_of


async def test_a_history_holds_nothing_that_was_said(stack, admin, agent, model):
    model.script(Refuses(500, "vacation"), Says(["28 days of vacation."]))
    run = admin.ask(QUESTION, agent=agent)
    temporal = await temporal_of(stack)
    handle = temporal.get_workflow_handle(f"run-{run.id}")
    await handle.result()
    stored = b"".join(event.SerializeToString() for event in (await handle.fetch_history()).events)
    assert run.id.encode() in stored
    assert b"vacation" not in stored
