"""What a chat model's tokens cost."""

from contextlib import suppress
from dataclasses import dataclass

from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from citewell.v1.models_pb2 import PROVIDER_ONNX, Model
from citewell.v1.runs_pb2 import Usage
from citewell_common.models.failures import ModelFailure
from citewell_common.models.providers import chat_client
from citewell_common.usage import MAX_COST_PER_CALL

_MILLION = 1_000_000
_SAMPLE_TOKENS = 1000  # few enough to stay below the higher rates for long prompts


@dataclass(frozen=True)
class Prices:
    """The prices of a million tokens, as far as they are known."""

    input_price: float | None = None
    output_price: float | None = None

    @property
    def missing(self) -> list[str]:
        return [name for name, price in vars(self).items() if price is None]


async def prices_of(model: Model) -> Prices:
    """Return the Model's own prices, or the list prices if it has none and is the provider's own model."""
    if not _has_list_prices(model):
        return Prices(
            model.input_price if model.HasField("input_price") else None,
            model.output_price if model.HasField("output_price") else None,
        )
    client = await chat_client(model)

    def price_of(usage: RequestUsage) -> float:
        sample = ModelResponse([], usage=usage, model_name=model.model, provider_name=client.system)
        return float(sample.cost().total_price * _MILLION / _SAMPLE_TOKENS)

    try:
        return Prices(
            price_of(RequestUsage(input_tokens=_SAMPLE_TOKENS)),
            price_of(RequestUsage(output_tokens=_SAMPLE_TOKENS)),
        )
    except LookupError:
        return Prices()


async def usage_of(model: Model, response: ModelResponse) -> Usage:
    """Return the tokens of a reply, with their cost if any price is known."""
    tokens = response.usage
    usage = Usage(
        input_tokens=tokens.input_tokens, output_tokens=tokens.output_tokens, total_tokens=tokens.total_tokens
    )
    if _has_list_prices(model):
        with suppress(LookupError, ValueError):  # this cost includes the discount on cached tokens
            usage.cost = float(response.cost().total_price)
            return usage
    prices = await prices_of(model)
    if prices != Prices():
        input_cost = usage.input_tokens * (prices.input_price or 0)
        output_cost = usage.output_tokens * (prices.output_price or 0)
        usage.cost = (input_cost + output_cost) / _MILLION
        if not usage.cost <= MAX_COST_PER_CALL:  # 0.1.0 stored any price, even an infinite one
            raise ModelFailure(model, "has an input_price or output_price that is too high", retryable=False)
    return usage


def _has_list_prices(model: Model) -> bool:
    has_own = model.HasField("input_price") or model.HasField("output_price")
    return not (has_own or model.base_url or model.provider == PROVIDER_ONNX)
