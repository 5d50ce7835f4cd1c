"""Python in the run's kernel, for a `code` node or a call to `run_python`. Steps take turns at the kernel."""

from functools import partial

from citewell.errors import CitewellError, DeadlineExceeded, FailedPrecondition, NotFound, OutOfRange
from citewell.v1.runs_pb2 import RunEvent, StepFailed, StepFinished, StepStarted
from citewell.v1.runs_pb2 import Step as ShownStep
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.calls_pb2 import Outcome
from citewell_common.internal.v1.journal_pb2 import Trace
from citewell_common.internal.v1.sandbox_pb2 import ExecuteRequest, Execution
from citewell_common.rpc.stubs import AttachmentStub, SandboxStub
from citewell_common.text import EVENT_CHARACTERS, cut, printable
from citewell_workflow.engine.core.attempt import WORK_SECONDS, Attempt
from citewell_workflow.engine.core.flow import Flow, StepKind
from citewell_workflow.engine.sandboxes.inputs import Inputs, inputs_for
from citewell_workflow.engine.sandboxes.sessions import open_session
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step
from citewell_workflow.journal.traces import leave_trace
from citewell_workflow.tables import CANCELLED, DELEGATED, READY

_MAX_LOSSES = 3  # of sessions in one step, since its own code may be what ends them
_MAX_STORED_BYTES = 5 * 2**30
_OUTPUT_CHARACTERS = 20_000  # of the start and the end. The events have all.
_NAMED_FILES = 30


class CodeKind(StepKind):
    def __init__(self, flow: Flow, broker: SandboxStub, attachments: AttachmentStub) -> None:
        super().__init__(flow)
        self._broker = broker
        self._attachments = attachments

    async def start(self, change: Change, step: Step) -> None:
        sandbox = change.state.sandbox
        sandbox.store = sandbox.store or change.run.id
        sandbox.turns = step.record.code.turn = sandbox.turns + 1
        change.move(step, DELEGATED if sandbox.queue else READY)
        sandbox.queue.append(step.number)

    async def ended(self, change: Change, step: Step) -> None:
        if step.status == CANCELLED and step.attempt:  # its code may be running, and has done half its work
            change.end_session("a step was cancelled while its code ran")
        if step.number in (queue := change.state.sandbox.queue):
            queue.remove(step.number)
        for following in await change.steps.get(*queue[:1]):
            if following.status == DELEGATED:
                change.move(following, READY)

    def attempt_began(self, change: Change, step: Step) -> None:
        change.emit(step, RunEvent(step_started=StepStarted(kind=step.kind, parent=step.parent)))

    async def perform(self, attempt: Attempt) -> None:
        if attempt.seen.state.sandbox.stored_bytes > _MAX_STORED_BYTES:
            raise OutOfRange(f"the run's code has written more than {_MAX_STORED_BYTES // 2**30} GB of files")
        inputs = await inputs_for(attempt, self._attachments, self._broker)
        if not attempt.seen.state.sandbox.session:
            await open_session(attempt, self._broker)
        try:
            output, execution = await self._execute(attempt, await attempt.owner(), inputs)
        except NotFound:
            return await attempt.change(self._session_lost)
        await attempt.change(partial(self._finish, inputs, output, execution))

    async def went_wrong(self, change: Change, step: Step, error: CitewellError) -> None:
        step.record.code.error = str(error)
        change.emit(step, RunEvent(step_failed=StepFailed(error=str(error))))
        await self.flow.fail(change, step, error)

    def describe(self, step: Step, shown: ShownStep) -> None:
        shown.name, shown.input = "python", step.record.code.python

    async def _execute(self, attempt: Attempt, owner: Caller, inputs: Inputs) -> tuple[str, Execution]:
        sandbox, code = attempt.seen.state.sandbox, attempt.step.record.code
        request = ExecuteRequest(
            store=sandbox.store,
            snapshot=sandbox.snapshot,
            session=sandbox.session,
            turn=code.turn,
            code=code.python,
            state=inputs.state,
            files=inputs.files,
            seconds=code.seconds,
            wants_value=code.wants_value,
        )
        output = []
        async for update in self._broker.Execute(request, metadata=owner.credentials, timeout=WORK_SECONDS):
            if update.HasField("output"):
                output.append(update.output.text)
                await attempt.record(RunEvent(code_output=update.output))
        return _start_and_end("".join(output)), update.execution

    async def _session_lost(self, change: Change, step: Step) -> None:
        change.end_session("its sandbox ended, after a long pause or a crash")
        step.record.code.losses += 1
        if step.record.code.losses < _MAX_LOSSES:
            change.move(step, READY)
        else:
            await self.went_wrong(change, step, FailedPrecondition("its sandbox ended each time that it ran"))

    async def _finish(
        self, inputs: Inputs, output: str, execution: Execution, change: Change, step: Step
    ) -> None:
        sandbox, code = change.state.sandbox, step.record.code
        code.error = execution.error
        if execution.missing_name in sandbox.lost_names:
            cause = f"the variable {execution.missing_name!r} was lost with an earlier kernel"
            code.error = f"{cause}\n{code.error}"
        names = execution.names or (sandbox.names if execution.session_ended else ())
        trace = Trace(
            snapshot=execution.snapshot, names=names, artifacts=execution.artifacts, placed=inputs.placed
        )
        leave_trace(change, step, trace)
        sandbox.stored_bytes += execution.stored_bytes
        if execution.session_ended:
            change.end_session(execution.error.partition("\n")[0])
        text = _report(code.remark, output, execution, code.error)
        if code.error:
            kind = {"": FailedPrecondition, "time": DeadlineExceeded}.get(execution.limit, OutOfRange)
            step.record.error_status = kind.status_name()
            change.emit(step, RunEvent(step_failed=StepFailed(error=code.error)))
        else:
            change.emit(
                step, RunEvent(step_finished=StepFinished(text=cut(execution.shown, EVENT_CHARACTERS)))
            )
        value = execution.value if code.wants_value and not code.error else None
        await self.flow.finish(change, step, Outcome(text=text, failed=bool(code.error), value=value))


def _report(remark: str, output: str, execution: Execution, error: str) -> str:
    names = [artifact.name for artifact in execution.artifacts]
    files = ", ".join(names[:_NAMED_FILES]) + ", …" * (len(names) > _NAMED_FILES)
    parts = [
        error,
        remark,
        output and f"Output:\n{output.rstrip()}",
        execution.shown and f"Result:\n{execution.shown}",
        files and f"Files saved for the user: {files}",
    ]
    return printable("\n\n".join(filter(None, parts)))


def _start_and_end(text: str) -> str:
    half = _OUTPUT_CHARACTERS // 2
    return text if len(text) <= _OUTPUT_CHARACTERS else f"{text[:half]}\n…\n{text[-half:]}"
