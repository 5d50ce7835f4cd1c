"""What a run may still spend, and so how much each call to a model is allowed."""

import math
import time
from copy import deepcopy

from citewell.errors import FailedPrecondition
from citewell.v1.agents_pb2 import AgentLimits
from citewell.v1.models_pb2 import Model
from citewell.v1.runs_pb2 import Usage
from citewell_agent.answering.guards import Limit
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.calls_pb2 import ReviewCallRequest
from citewell_common.internal.v1.steps_pb2 import TakeStepRequest
from citewell_common.models.chat import SHORT_REPLY, Allowance
from citewell_common.models.prices import Prices, prices_of
from citewell_common.usage import add_usage

_DEFAULT_TOKENS = 1_000_000
_DEFAULT_SECONDS = 1800

# The answer after a limit gets as much again as the limit was, within these bounds.
_WRAP_UP_SECONDS = (10, 300)
_WRAP_UP_TOKENS = (1000, 16_000)
_LEAST_REPLY_TOKENS = 256  # any call may write a few sentences


class Budget:
    """The budgets are the whole run's, so steps that go on side by side share them."""

    def __init__(
        self, caller: Caller, limits: AgentLimits, request: TakeStepRequest | ReviewCallRequest
    ) -> None:
        self._cost_quota = caller.cost_quota
        self._max_tokens = limits.max_tokens or _DEFAULT_TOKENS
        self._max_cost = limits.max_cost or math.inf
        self._max_seconds = limits.max_seconds or _DEFAULT_SECONDS
        self._deadline = time.monotonic() + self._max_seconds - request.seconds_spent
        self._spent = deepcopy(request.spent)
        # What the agent will have spent when its workflow has nothing left.
        left = request.workflow_budget
        self._workflow_tokens = (
            self._spent.total_tokens + left.tokens if left.HasField("tokens") else math.inf
        )
        self._workflow_cost = self._spent.cost + left.cost if left.HasField("cost") else math.inf
        self.is_wrapping_up = False

    def spend(self, usage: Usage) -> None:
        add_usage(self._spent, usage)

    def reached_limit(self) -> Limit | None:
        """Return the agent's own limit that has been reached, if one has."""
        if self._spent.total_tokens >= self._max_tokens:
            return Limit("tokens")
        if self._spent.cost >= self._max_cost:
            return Limit("cost")
        return Limit("time") if time.monotonic() >= self._deadline else None

    async def allowance_for(self, model: Model) -> Allowance:
        """Return what the next call may take. Raises if its cost is limited, and can't be known."""
        prices = await self._required_prices(model)
        seconds = self._deadline - time.monotonic()
        tokens = self._tokens_left(self._max_tokens, self._max_cost, prices)
        if self.is_wrapping_up or self.reached_limit():
            whole = min(self._max_tokens, _tokens_for(self._max_cost, prices))
            seconds = max(seconds, _within(_WRAP_UP_SECONDS, self._max_seconds))
            tokens = max(tokens, _within(_WRAP_UP_TOKENS, whole))
        tokens = min(tokens, self._tokens_left(self._workflow_tokens, self._workflow_cost, prices))
        return Allowance(seconds=seconds, tokens=int(max(tokens, _LEAST_REPLY_TOKENS)))

    async def short_allowance_for(self, model: Model) -> Allowance:
        """Return the allowance of a call that only helps the run: to rephrase, review or judge."""
        whole = await self.allowance_for(model)
        return Allowance(min(whole.seconds, SHORT_REPLY.seconds), min(whole.tokens, SHORT_REPLY.tokens))

    def _tokens_left(self, max_tokens: float, max_cost: float, prices: Prices) -> float:
        return min(max_tokens - self._spent.total_tokens, _tokens_for(max_cost - self._spent.cost, prices))

    async def _required_prices(self, model: Model) -> Prices:
        if math.isfinite(self._max_cost):
            limit = "max_cost"
        elif math.isfinite(self._workflow_cost):
            limit = "the workflow's budget.max_cost"
        elif self._cost_quota:
            limit = f"monthly_cost of quota {self._cost_quota!r}"
        else:
            return Prices()
        prices = await prices_of(model)
        if prices.missing:
            missing = " and ".join(prices.missing)
            raise FailedPrecondition(f"{limit} needs prices; set {missing} of model {model.name!r}")
        return prices


def _tokens_for(cost: float, prices: Prices) -> float:
    return cost / prices.output_price * 1_000_000 if prices.output_price else math.inf


def _within(bounds: tuple[int, int], amount: float) -> int:
    least, most = bounds
    return int(min(max(amount, least), most))
