"""When an agent must stop looking, and answer from what it has."""

from copy import deepcopy
from dataclasses import dataclass

from citewell.errors import FailedPrecondition
from citewell.v1.models_pb2 import Model
from citewell_common.internal.v1.calls_pb2 import Call, Outcome
from citewell_common.internal.v1.steps_pb2 import Round, TakeStepRequest, Tally, Task

COMPACT_AT = 0.6  # of the model's window
WRAP_UP_AT = 0.85

_STEPS_WITH_NOTHING_NEW = 3
_ROUNDS_AN_INVESTIGATION = 5
_DEFAULT_STEPS = 30
_DEFAULT_TOKENS = 1_000_000
_DEFAULT_SECONDS = 1800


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
    "context": "the model's context was nearly full",
}


def spent_budget(request: TakeStepRequest, model: Model) -> Limit | None:
    """Budgets are the whole run's, so steps that go on side by side share them."""
    limits, spent = request.task.agent.limits, request.spent
    has_prices = model.HasField("input_price") or model.HasField("output_price")
    if (
        limits.max_cost
        and not (has_prices or spent.HasField("cost"))
        and (model.base_url or spent.total_tokens)
    ):
        raise FailedPrecondition(
            f"max_cost needs prices; set input_price and output_price of model {model.name!r}"
        )
    if spent.total_tokens >= (limits.max_tokens or _DEFAULT_TOKENS):
        return Limit("tokens")
    if limits.max_cost and spent.cost >= limits.max_cost:
        return Limit("cost")
    return Limit("time") if request.seconds_spent >= (limits.max_seconds or _DEFAULT_SECONDS) else None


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
