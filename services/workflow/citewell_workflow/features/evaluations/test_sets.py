"""Test sets as resources, and the ways in which cases come into them."""

from collections.abc import Sequence
from contextlib import suppress

from google.protobuf.field_mask_pb2 import FieldMask
from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.codec import from_json
from citewell.errors import FailedPrecondition, InvalidArgument, NotFound
from citewell.kinds import Kind
from citewell.v1.models_pb2 import PURPOSE_CHAT
from citewell.v1.runs_pb2 import RATING_BAD, RUN_STATUS_SUCCEEDED, Feedback, Run
from citewell.v1.test_sets_pb2 import (
    AddTestCaseRequest,
    ImportTestCasesRequest,
    ListFeedbackRequest,
    ListFeedbackResponse,
    TestCase,
    TestSet,
    UpdateTestSetRequest,
)
from citewell.v1.workflows_pb2 import Workflow
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Row
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import not_found, parse_id, scoped
from citewell_common.internal.v1.data_pb2 import ReadRowsRequest
from citewell_common.resources.changes import only
from citewell_common.resources.etags import etag_of
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import name_key, named
from citewell_common.rpc.stubs import DataStub
from citewell_common.text import EVENT_CHARACTERS, cut
from citewell_workflow.features.evaluations.cases import MAX_CASES, completed
from citewell_workflow.features.evaluations.from_runs import case_from
from citewell_workflow.features.evaluations.sheets import cases_in
from citewell_workflow.features.planning.targets import Targets
from citewell_workflow.features.runs.past import Past
from citewell_workflow.features.runs.rpc import RunService
from citewell_workflow.tables import IS_PRESENT, evaluations, runs

_MAX_BYTES = 10 * 2**20


class TestSets(ResourceStore[TestSet]):
    kind = Kind(TestSet)

    def __init__(self, targets: Targets, data: DataStub, run_service: RunService) -> None:
        super().__init__(targets.database, targets.identity)
        self._targets = targets
        self._data = data
        self._runs = run_service

    async def prepare(self, caller: Caller, resource: TestSet, before: TestSet | None) -> None:
        """Only an editor of what it tests may have it hold that back."""
        before, power = before or TestSet(), ["agent", "workflow", "gates_publishing"]
        if only(resource, power) != only(before, power):
            await self._targets.editable(caller, resource)
        if resource.judge_model not in ("", before.judge_model):
            await self._targets.identity.check_model(caller, resource.judge_model, PURPOSE_CHAT)
        if len(resource.cases) > MAX_CASES or resource.ByteSize() > _MAX_BYTES:
            raise InvalidArgument(f"a test set may have {MAX_CASES:,} cases and {_MAX_BYTES // 2**20} MB")
        places: dict[str, int] = {}
        for place, case in enumerate(resource.cases, 1):
            name = completed(case, f"case {place}", for_agent=bool(resource.agent)).name
            if places.setdefault(name, place) != place:
                raise InvalidArgument(f"case {place}: case {places[name]} is also {name!r}; give each a name")

    async def deleting(self, transaction: AsyncConnection, caller: Caller, row: Row) -> None:
        its_evaluations = select(evaluations.c.id).where(evaluations.c.test_set_id == row.id)
        await self._runs.deleter.delete_all(caller, runs.c.evaluation_id.in_(its_evaluations))

    async def holds_back(self, caller: Caller, row: Row) -> bool:
        """Whether it gates something that the caller could publish."""
        with suppress(NotFound):
            test_set = self.spec_of(row)
            return test_set.gates_publishing and (await self._targets.find(caller, test_set)).may_edit
        return False

    async def import_test_cases(self, caller: Caller, request: ImportTestCasesRequest) -> TestSet:
        row = await self.find(caller, request.name)
        file = ReadRowsRequest(
            file_name=request.file_name or ".csv", content=request.content, most_rows=2 * MAX_CASES
        )
        sheet = await self._data.ReadRows(file, metadata=caller.credentials)
        present = self.spec_of(row)
        drafts = await self._database.all(named(Kind(Workflow), caller.workspace, [present.workflow]))
        nodes = (node for each in drafts for node in from_json(Workflow, each.spec, lenient=True).nodes)
        typed = {field.name for node in nodes for field in node.start.inputs if field.type or field.choices}
        return await self._add(
            caller, present, cases_in(sheet.rows, typed, for_agent=bool(present.agent)), row
        )

    async def add_test_case(self, caller: Caller, request: AddTestCaseRequest) -> TestSet:
        row = await self._run_to_learn_from(caller, request.run_id)
        run, feedback = await self._runs.present(caller, row.state.run), row.feedback or Feedback()
        if not row.end_time or (run.status != RUN_STATUS_SUCCEEDED and feedback.rating != RATING_BAD):
            raise FailedPrecondition("a case comes from a run that has succeeded, or that was rated bad")
        tested = _tested_by(run)
        name = request.test_set or f"{(tested.agent or tested.workflow)[:57]}-tests"
        present, stored = TestSet(name=name, agent=tested.agent, workflow=tested.workflow), None
        with suppress(NotFound):
            present = self.spec_of(stored := await self.find(caller, name))
        if name_key(f"{present.agent}/{present.workflow}") != name_key(f"{tested.agent}/{tested.workflow}"):
            raise FailedPrecondition(
                f"test set {name!r} tests {present.agent or present.workflow!r}, and not this"
            )
        case = case_from(await Past.of(self._database, row), run, feedback, is_own=row.owner_id == caller.id)
        completed(case, "the run's case", for_agent=bool(run.agent))
        if any(each.name == case.name and each.from_run != run.id for each in present.cases):
            case.name += f" ({run.id[:8]})"
        return await self._add(caller, present, [case], stored)

    async def list_feedback(self, caller: Caller, request: ListFeedbackRequest) -> ListFeedbackResponse:
        target = await self._targets.editable(caller, request)
        query = scoped(runs, caller).where(
            runs.c[f"{target.kind}_key"] == name_key(target.name),
            runs.c.feedback.is_not(None),
            runs.c.feedback_shared | (runs.c.owner_id == caller.id),
        )
        rows, token = await fetch_page(
            self._database, query, request, [runs.c.create_time, runs.c.id], descending=True
        )
        page = ListFeedbackResponse(next_page_token=token)
        for row in rows:
            page.runs.append(only(row.state.run, ["id", "create_time", "question"]))
            page.runs[-1].MergeFrom(
                Run(output=cut(row.state.run.output, EVENT_CHARACTERS), feedback=row.feedback)
            )
        return page

    async def _run_to_learn_from(self, caller: Caller, run_id: str) -> Row:
        query = scoped(runs, caller).where(runs.c.id == parse_id(run_id, "run"), IS_PRESENT)
        row = await self._database.first(query)
        if not (row and (row.owner_id == caller.id or row.feedback_shared)):
            raise not_found("run", run_id)
        await self._targets.editable(caller, _tested_by(row.state.run))
        return row

    async def _add(
        self, caller: Caller, present: TestSet, cases: Sequence[TestCase], row: Row | None
    ) -> TestSet:
        changed = only(present, ["name", "agent", "workflow"])
        changed.cases.extend({case.name: case for case in (*present.cases, *cases)}.values())
        request = UpdateTestSetRequest(
            test_set=changed,
            update_mask=FieldMask(paths=["cases"]),
            allow_missing=True,
            etag=etag_of(row) if row else "",
        )
        return await self.update(caller, request)


def _tested_by(run: Run) -> TestSet:
    if not (run.agent or run.workflow):
        raise FailedPrecondition("the run is of no agent or workflow, so there is nothing to test")
    return TestSet(agent=run.agent) if run.agent else TestSet(workflow=run.workflow)
