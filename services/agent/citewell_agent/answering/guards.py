"""When an agent must stop looking, and answer from what it has."""

from copy import deepcopy
from dataclasses import dataclass

from citewell_common.internal.v1.calls_pb2 import Call, Outcome
from citewell_common.internal.v1.steps_pb2 import Round, Tally, Task

COMPACT_AT = 0.6  # of the model's window
WRAP_UP_AT = 0.85

_STEPS_WITH_NOTHING_NEW = 3
_ROUNDS_AN_INVESTIGATION = 5
_DEFAULT_STEPS = 30


@dataclass(frozen=True)
class Limit:
    name: str

    def __str__(self) -> str:
        return _WORDS[self.name]


_WORDS = {
    "tokens": "the token budget was spent",
    "cost": "the cost budget was spent",
    "time": "the time budget was spent",
    "steps": "the step limit was reached",
    "stall": f"{_STEPS_WITH_NOTHING_NEW} steps in a row brought nothing new",
    "length": "the model's reply grew too long",
    "context": "the model's context was nearly full",
}


def exhausted(task: Task, tally: Tally) -> Limit | None:
    if tally.steps_with_nothing_new >= _STEPS_WITH_NOTHING_NEW:
        return Limit("stall")
    most = (
        _ROUNDS_AN_INVESTIGATION
        if task.HasField("investigation")
        else task.agent.limits.max_steps or _DEFAULT_STEPS
    )
    return Limit("steps") if tally.steps >= most else None


def tally_after(last: Round) -> Tally:
    tally = deepcopy(last.result.memo.tally)
    if last.outcomes:
        tally.steps += 1
        stalled = all(outcome.nothing_new for outcome in last.outcomes)
        tally.steps_with_nothing_new = tally.steps_with_nothing_new + 1 if stalled else 0
    for job, outcome in zip(last.result.jobs, last.outcomes, strict=True):
        tally.empty_searches = empty_searches_after(tally.empty_searches, job.call, outcome)
    return tally


def empty_searches_after(in_a_row: int, call: Call, outcome: Outcome) -> int:
    if call.function.tool != "search":
        return in_a_row
    return in_a_row + 1 if outcome.missed else 0
