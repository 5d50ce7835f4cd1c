"""A run's session at the broker: opened when code needs one, and closed once the journal has ended it."""

from functools import partial
from uuid import UUID

from sqlalchemy import func, select, update

from citewell.v1.runs_pb2 import Notice, RunEvent
from citewell_common.auth.caller import NO_CALLER
from citewell_common.database.connection import Database
from citewell_common.internal.v1.sandbox_pb2 import CloseSessionRequest, OpenSessionRequest
from citewell_common.rpc.stubs import SandboxStub
from citewell_workflow.engine.core.attempt import WORK_SECONDS, Attempt, Superseded
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import runs

_MAX_LOST_NAMES = 1000


async def open_session(attempt: Attempt, broker: SandboxStub) -> None:
    sandbox = attempt.seen.state.sandbox
    session = await broker.OpenSession(
        OpenSessionRequest(store=sandbox.store, snapshot=sandbox.snapshot),
        metadata=(await attempt.owner()).credentials,
        timeout=WORK_SECONDS,
    )
    try:
        await attempt.change(partial(_note_opened, session.name))
    except Superseded:
        await _close(broker, session.name)
        raise


async def close_ended_sessions(database: Database, broker: SandboxStub, run_id: UUID) -> None:
    for (session,) in await database.all(
        select(func.unnest(runs.c.ended_sessions)).where(runs.c.id == run_id)
    ):
        await _close(broker, session)
        rest = func.array_remove(runs.c.ended_sessions, session)
        await database.execute(update(runs).where(runs.c.id == run_id).values(ended_sessions=rest))


async def _close(broker: SandboxStub, session: str) -> None:
    await broker.CloseSession(CloseSessionRequest(session=session), metadata=NO_CALLER)


async def _note_opened(session: str, change: Change, step: Step) -> None:
    sandbox = change.state.sandbox
    if sandbox.names:
        cause = sandbox.loss or "this run is a fork, with a kernel of its own"
        sandbox.lost_names[:] = list(dict.fromkeys([*sandbox.names, *sandbox.lost_names]))[:_MAX_LOST_NAMES]
        remark = f"The kernel's variables were lost, because {cause}. The run's files are restored."
        step.record.code.remark = remark
        change.emit(step, RunEvent(notice=Notice(code="variables_lost", message=remark)))
    sandbox.session, sandbox.loss, sandbox.names[:] = session, "", []
    step.record.code.opened = session
