"""Sums up an evaluation's trials."""

import statistics
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy

from sqlalchemy import select, update

from citewell.v1.evaluations_pb2 import (
    CASE_STATUS_ERROR,
    CASE_STATUS_FAILED,
    CASE_STATUS_PASSED,
    EVALUATION_STATUS_CANCELLED,
    EVALUATION_STATUS_PASSED,
    EVALUATION_STATUS_REGRESSED,
    CaseComparison,
    CaseResult,
    Evaluation,
    Score,
)
from citewell_common.database.connection import Database, Row
from citewell_common.resources.changes import only
from citewell_common.usage import add_usage
from citewell_workflow.tables import IS_UNFINISHED, evaluations, trials


async def scored(database: Database, row: Row) -> Evaluation:
    """With its cases, as far as they have come."""
    evaluation: Evaluation = deepcopy(row.record.evaluation)
    query = select(trials.c.position, trials.c.side, trials.c.name, trials.c.result)
    for trial in await database.all(
        query.where(trials.c.evaluation_id == row.id).order_by("position", "side")
    ):
        case = evaluation.cases[-1] if trial.side else evaluation.cases.add(name=trial.name)
        if trial.result:
            (case.baseline if trial.side else case.candidate).CopyFrom(trial.result)
    has_baseline = evaluation.HasField("baseline")
    for case in evaluation.cases:
        case.regressed = _has_regressed(case) and (case.HasField("baseline") or not has_baseline)
    evaluation.regressions = sum(case.regressed for case in evaluation.cases)
    _sum_up(evaluation.candidate, [case.candidate for case in evaluation.cases])
    if has_baseline:
        _sum_up(evaluation.baseline, [case.baseline for case in evaluation.cases])
    return evaluation


async def conclude(database: Database, row: Row, *, is_cancelled: bool = False) -> None:
    """Only the first call counts."""
    record = deepcopy(row.record)
    record.evaluation.CopyFrom(await scored(database, row))
    evaluation = record.evaluation
    verdict = EVALUATION_STATUS_REGRESSED if evaluation.regressions else EVALUATION_STATUS_PASSED
    evaluation.status = EVALUATION_STATUS_CANCELLED if is_cancelled else verdict
    evaluation.ClearField("cases")
    evaluation.end_time.GetCurrentTime()
    statement = update(evaluations).where(evaluations.c.id == row.id, IS_UNFINISHED)
    await database.execute(statement.values(record=record, visit_time=None))


def _has_regressed(case: CaseComparison) -> bool:
    if case.candidate.status == CASE_STATUS_FAILED:
        return case.baseline.status != CASE_STATUS_FAILED
    return case.candidate.status == CASE_STATUS_ERROR


def _sum_up(score: Score, results: Sequence[CaseResult]) -> None:
    score.CopyFrom(only(score, ["version", "graph_hash"]))
    counts = Counter(result.status for result in results)
    score.passed, score.failed, score.errors = (
        counts[status] for status in (CASE_STATUS_PASSED, CASE_STATUS_FAILED, CASE_STATUS_ERROR)
    )
    for result in results:
        add_usage(score.usage, result.usage)
    score.median_seconds = statistics.median([result.seconds for result in results if result.run_id] or [0])
