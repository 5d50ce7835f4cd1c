"""Moves evaluations on. A trial is one case on one version, and its runs have ids that follow from it."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from uuid import UUID, uuid5

from sqlalchemy import select, update
from temporalio import activity

from citewell.errors import CitewellError, DeadlineExceeded, Unavailable
from citewell.v1.evaluations_pb2 import (
    CASE_STATUS_ERROR,
    CASE_STATUS_FAILED,
    CASE_STATUS_PASSED,
    CaseResult,
    CaseStatus,
)
from citewell.v1.runs_pb2 import (
    RUN_STATUS_FAILED,
    CreateRunRequest,
    Run,
)
from citewell.v1.test_sets_pb2 import TestCase
from citewell_common.activities import INTERNAL_ERROR, setting_aside
from citewell_common.auth.admission import check_budget
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.internal.v1.journal_pb2 import RunState, StepRecord
from citewell_common.text import EVENT_CHARACTERS, cut
from citewell_workflow.features.evaluations.checks import asserted, judging, opinion_in, unmet
from citewell_workflow.features.evaluations.scores import conclude
from citewell_workflow.features.runs.rpc import RunService
from citewell_workflow.formulas.formula import FormulaError
from citewell_workflow.graphs.chosen import Chosen
from citewell_workflow.journal.entries import Entries
from citewell_workflow.journal.rehearsal import rehearse_with
from citewell_workflow.tables import IS_UNFINISHED, evaluations, runs, trials

_AT_ONCE = 4  # in each evaluation

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trials:
    database: Database
    runs: RunService

    @activity.defn
    async def advance_evaluation(self, evaluation_id: str) -> bool:
        """Score the trials whose runs have ended, and start the next. Return whether all is done."""
        unfinished = select(evaluations).where(evaluations.c.id == evaluation_id, IS_UNFINISHED)
        async with setting_aside(self.database, "evaluation", evaluation_id):
            while evaluation := await self.database.first(unfinished):
                if not await self._advance(evaluation):
                    return False
        return True

    async def _advance(self, evaluation: Row) -> bool:
        """Return whether there is more to do at once."""
        its_own = trials.c.evaluation_id == evaluation.id
        waiting = select(trials).where(its_own, trials.c.result.is_(None))
        due = await self.database.all(waiting.order_by(trials.c.position, trials.c.side).limit(_AT_ONCE))
        if not due:
            await conclude(self.database, evaluation)
            return True
        has_moved = False
        for trial in due:
            try:
                result = await self._result(evaluation, trial)
            except (Unavailable, DeadlineExceeded):
                raise
            except CitewellError as error:
                result = CaseResult(status=CASE_STATUS_ERROR, problems=[cut(str(error), EVENT_CHARACTERS)])
            except Exception:
                log.exception("a test case could not be scored")
                result = CaseResult(status=CASE_STATUS_ERROR, problems=[INTERNAL_ERROR])
            if result:
                this = its_own, trials.c.position == trial.position, trials.c.side == trial.side
                await self.database.execute(
                    update(trials).where(*this, trials.c.result.is_(None)).values(result=result)
                )
                has_moved = True
        return has_moved

    async def _result(self, evaluation: Row, trial: Row) -> CaseResult | None:
        case: TestCase = trial.test_case
        planner = self.runs.starter.planner
        chosen = Chosen(await planner.programs.plan(evaluation.record.program_ids[trial.side]))

        async def tested(owner: Caller, run_id: str) -> StepRecord:
            if not chosen.plan.agent:
                return await planner.for_graph(owner, chosen, case.inputs)
            request = CreateRunRequest(agent=chosen.plan.name, question=case.question, history=case.history)
            first = await planner.for_agent(owner, run_id, request, pinned=chosen)
            if first.HasField("agent"):
                first.agent.task.in_evaluation = True
            return first

        if not (state := await self._ended(evaluation, trial, "run", tested)):
            return None
        run = state.run
        result = CaseResult(run_id=run.id, output=cut(run.output, EVENT_CHARACTERS), usage=run.usage)
        result.seconds = (run.end_time.ToDatetime() - run.create_time.ToDatetime()).total_seconds()
        if state.unrecorded or run.status == RUN_STATUS_FAILED:
            return _with(result, CASE_STATUS_ERROR, state.unrecorded or f"the run failed: {run.error}")
        await self.runs.present(await self.runs.identity.caller_with_id(evaluation.owner_id), run)
        result.problems.extend(unmet(case, run))
        if case.assertion:
            values = await Entries(self.database, UUID(run.id), state.last_step).get([1], None)
            try:
                if not await asserted(case.assertion, state, values):
                    result.problems.append(f"the assertion is false: {cut(case.assertion, 200)}")
            except FormulaError as error:
                return _with(result, CASE_STATUS_ERROR, f"the assertion failed: {error}")
        if case.judge and not result.problems:

            async def judge(owner: Caller, run_id: str) -> StepRecord:
                return judging(run_id, evaluation.record.judge_model, case, run, chosen.plan)

            if not (judged := await self._ended(evaluation, trial, "judge", judge)):
                return None
            passed, reason = opinion_in(judged.run)
            if not passed:
                return _with(result, CASE_STATUS_ERROR if passed is None else CASE_STATUS_FAILED, reason)
        return _with(result, CASE_STATUS_FAILED if result.problems else CASE_STATUS_PASSED)

    async def _ended(
        self,
        evaluation: Row,
        trial: Row,
        role: str,
        first_step: Callable[[Caller, str], Awaitable[StepRecord]],
    ) -> RunState | None:
        """Starts the run if need be, and gives it once it has ended."""
        run_id, starter = uuid5(evaluation.id, f"{trial.position} {trial.side} {role}"), self.runs.starter
        row = await self.database.first(select(runs.c.state, runs.c.end_time).where(runs.c.id == run_id))
        if row:
            return row.state if row.end_time else None
        owner = await self.runs.identity.caller_with_id(evaluation.owner_id)
        check_budget(owner)
        first = await first_step(owner, str(run_id))
        change = await starter.open(
            owner, run_id, first, RunState(run=Run(evaluation_id=str(evaluation.id), exploratory=True))
        )
        rehearse_with(change, trial.test_case.recordings)
        is_stored = await starter.store(change, first, b"")
        return change.state if is_stored and change.has_ended else None


def _with(result: CaseResult, status: CaseStatus.ValueType, *problems: str) -> CaseResult:
    result.MergeFrom(CaseResult(status=status, problems=[cut(each, EVENT_CHARACTERS) for each in problems]))
    return result
