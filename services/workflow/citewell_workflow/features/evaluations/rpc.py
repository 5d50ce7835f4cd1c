from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID, uuid4

from sqlalchemy import func, insert

from citewell.errors import FailedPrecondition, ResourceExhausted
from citewell.v1.evaluations_pb2 import (
    EVALUATION_STATUS_RUNNING,
    CancelEvaluationRequest,
    CreateEvaluationRequest,
    Evaluation,
    GetEvaluationRequest,
    ListEvaluationsRequest,
    ListEvaluationsResponse,
    Score,
)
from citewell.v1.runs_pb2 import CancelRunRequest
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.owned import owned, owned_row
from citewell_common.database.paging import fetch_page
from citewell_common.internal.v1.journal_pb2 import EvaluationRecord
from citewell_common.resources.table import named
from citewell_workflow.features.evaluations.gates import comparison_key
from citewell_workflow.features.evaluations.scores import conclude, scored
from citewell_workflow.features.evaluations.test_sets import TestSets
from citewell_workflow.features.planning.pinning import Pinning
from citewell_workflow.features.planning.targets import Target
from citewell_workflow.features.runs.rpc import RunService
from citewell_workflow.graphs.chosen import Chosen
from citewell_workflow.tables import IS_UNFINISHED, evaluations, runs, trials

_MOST_AT_ONCE = 10  # for an account


@dataclass(frozen=True)
class EvaluationService:
    database: Database
    pinning: Pinning
    test_sets: TestSets
    runs: RunService
    start_workflow: Callable[[UUID], None]

    async def create_evaluation(self, caller: Caller, request: CreateEvaluationRequest) -> Evaluation:
        row = await self._usable(caller, request.test_set)
        test_set = self.test_sets.spec_of(row)
        target = await self.pinning.targets.editable(caller, test_set)
        if not test_set.cases:
            raise FailedPrecondition(f"test set {row.name!r} has no cases")
        if await self.database.first(
            owned(evaluations, caller).where(IS_UNFINISHED).offset(_MOST_AT_ONCE - 1)
        ):
            raise ResourceExhausted(f"you have {_MOST_AT_ONCE} evaluations under way, which is the limit")
        sides = await self._sides(caller, target, request)
        scores = [
            Score(version=each.version or None, graph_hash=each.plan.program.graph_hash) for each in sides
        ]
        evaluation = Evaluation(
            id=str(uuid4()),
            test_set=row.name,
            status=EVALUATION_STATUS_RUNNING,
            case_count=len(test_set.cases),
            candidate=scores[0],
            baseline=next(iter(scores[1:]), None),
            **target.named,
        )
        evaluation.create_time.GetCurrentTime()
        program_ids = [each.plan.id for each in sides]
        stored = insert(evaluations).values(
            id=evaluation.id,
            workspace_id=caller.workspace,
            owner_id=caller.id,
            test_set_id=row.id,
            test_set_revision=row.version,
            comparison=comparison_key(*program_ids),
            record=EvaluationRecord(
                evaluation=evaluation, program_ids=program_ids, judge_model=test_set.judge_model
            ),
            visit_time=func.now(),
        )
        key = {"evaluation_id": evaluation.id, "workspace_id": caller.workspace}
        its_trials = [
            {**key, "position": position, "side": side, "name": case.name, "test_case": case}
            for position, case in enumerate(test_set.cases)
            for side in range(len(sides))
        ]
        async with self.database.transaction() as transaction:
            await transaction.execute(stored)
            await transaction.execute(insert(trials), its_trials)
        self.start_workflow(UUID(evaluation.id))
        return evaluation

    async def get_evaluation(self, caller: Caller, request: GetEvaluationRequest) -> Evaluation:
        return await scored(self.database, await self._find(caller, request.id))

    async def list_evaluations(
        self, caller: Caller, request: ListEvaluationsRequest
    ) -> ListEvaluationsResponse:
        query = owned(evaluations, caller)
        if request.test_set:
            query = query.where(
                evaluations.c.test_set_id == (await self._usable(caller, request.test_set)).id
            )
        order = evaluations.c.create_time, evaluations.c.id
        rows, token = await fetch_page(self.database, query, request, order, descending=True)
        return ListEvaluationsResponse(
            evaluations=[row.record.evaluation for row in rows], next_page_token=token
        )

    async def cancel_evaluation(self, caller: Caller, request: CancelEvaluationRequest) -> Evaluation:
        await conclude(self.database, row := await self._find(caller, request.id), is_cancelled=True)
        under_way = owned(runs, caller).where(runs.c.evaluation_id == row.id, runs.c.end_time.is_(None))
        for run in await self.database.all(under_way):
            await self.runs.cancel_run(caller, CancelRunRequest(id=str(run.id)))
        return await scored(self.database, await self._find(caller, request.id))

    async def _find(self, caller: Caller, evaluation_id: str) -> Row:
        return await owned_row(self.database, evaluations, caller, "evaluation", evaluation_id)

    async def _usable(self, caller: Caller, name: str) -> Row:
        """Whoever has to pass a test set may run it."""
        row = await self.database.first(named(TestSets.kind, caller.workspace, [name]))
        if row and await self.test_sets.holds_back(caller, row):
            return row
        return await self.test_sets.find(caller, name)

    async def _sides(self, caller: Caller, target: Target, request: CreateEvaluationRequest) -> list[Chosen]:
        """The candidate, and the baseline if there is one."""
        targets = self.pinning.targets
        if request.draft or not (request.version or target.foremost):
            candidate, before = Chosen(await self.pinning.as_published(caller, target)), target.live
        else:
            candidate = await self.pinning.choose(caller, target, request.version)
            before = await targets.version_before(target, candidate.version)
        if request.baseline:
            before = await targets.version(target, request.baseline)
        return [candidate, await self.pinning.released(before)] if before else [candidate]
