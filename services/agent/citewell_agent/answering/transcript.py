"""An agent's earlier rounds as the model gets them. Each is written the same way at every step."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ToolReturnPart,
)

from citewell.v1.sources_pb2 import Source
from citewell_agent.answering.guards import empty_searches_after
from citewell_agent.answering.prompt import joined, quoted
from citewell_agent.answering.tokens import cut_to, fitted, shares, tokens_in
from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.presentation import present_sources
from citewell_agent.context.selection import first_that_fit
from citewell_common.internal.v1.calls_pb2 import Outcome
from citewell_common.internal.v1.steps_pb2 import Round

_MAX_RESULT_TOKENS = 8000  # of a result's text; its sources have a budget of their own
_REMARK_TOKENS = 30  # for saying how many sources are left out
_ROUND_SHARE = 0.25  # of the window, for the results of one step's calls
_HINT_AFTER_EMPTY_SEARCHES = 2
_HINT = "Hint: two searches in a row were empty. Try different words: synonyms, or fewer and broader ones."


def stored(message: ModelResponse) -> bytes:
    plain = ModelMessagesTypeAdapter.dump_python([message], mode="json")
    return json.dumps(plain, ensure_ascii=False).encode(errors="replace")


@dataclass(frozen=True)
class Exchange:
    """A model's calls, and what it is told of each."""

    round: Round
    results: list[str]

    @property
    def tokens(self) -> int:
        return tokens_in(self.round.result.memo.message.decode()) + sum(map(tokens_in, self.results))

    @property
    def response(self) -> ModelResponse:
        [message] = ModelMessagesTypeAdapter.validate_json(self.round.result.memo.message)
        assert isinstance(message, ModelResponse)
        return message

    def messages(self) -> list[ModelMessage]:
        message = self.response
        returns = [
            ToolReturnPart(
                call.tool_name, result, call.tool_call_id, outcome="failed" if outcome.failed else "success"
            )
            for call, result, outcome in zip(
                message.tool_calls, self.results, self.round.outcomes, strict=True
            )
        ]
        return [message, ModelRequest(returns)]

    def notes(self) -> list[str]:
        calls = (
            f"You called {job.call.function.offer.name} with {job.call.arguments}"
            for job in self.round.result.jobs
        )
        return [f"{cut_to(call, 500)}\n{result}" for call, result in zip(calls, self.results, strict=True)]


def room_for_results(window: int) -> int:
    """Return the tokens that the results of one step's calls may take together."""
    return int(window * _ROUND_SHARE)


def exchanges_in(rounds: Iterable[Round], sources: Mapping[int, Source], window: int) -> list[Exchange]:
    exchanges = []
    shown: set[int] = set()
    for each in (each for each in rounds if each.outcomes):
        results = _results_of(each, sources, shown, room_for_results(window))
        in_a_row = each.result.memo.tally.empty_searches
        for place, (job, outcome) in enumerate(zip(each.result.jobs, each.outcomes, strict=True)):
            if outcome.HasField("as_source"):
                results[place] += f"\n\n(Cite this as [{outcome.as_source.number}].)"
            in_a_row = empty_searches_after(in_a_row, job.call, outcome)
            if outcome.missed and in_a_row >= _HINT_AFTER_EMPTY_SEARCHES:
                results[place] = joined([results[place], _HINT])
        exchanges.append(Exchange(each, results))
    return exchanges


def as_notes(exchanges: Sequence[Exchange], room: int) -> str:
    """As plain text, for a request that offers no tools. Some servers refuse calls in such a request."""
    notes = fitted([note for exchange in exchanges for note in exchange.notes()], room)
    return joined(quoted("call", note) for note in notes)


def _results_of(calls: Round, sources: Mapping[int, Source], shown: set[int], room: int) -> list[str]:
    """Return what the model is told of each call, and add the sources that it gets to `shown`."""
    texts = []
    new_sources = []
    for outcome in calls.outcomes:
        numbers = [source.number for source in outcome.sources if source.number in sources]
        texts.append(_text_of(outcome, [number for number in numbers if number in shown]))
        new_sources.append([sources[number] for number in numbers if number not in shown])
    whole = [joined([text, present_sources(new)]) for text, new in zip(texts, new_sources, strict=True)]

    results = []
    for text, new, share in zip(texts, new_sources, shares(list(map(tokens_in, whole)), room), strict=True):
        result, included = _shortened(text, new, share)
        results.append(result)
        shown.update(source.number for source in included)
    return results


def _text_of(outcome: Outcome, already_shown: Sequence[int]) -> str:
    markers = " ".join(f"[{number}]" for number in already_shown)
    text = joined(
        [
            "You made this very call before. This is its result from then." if outcome.repeated else "",
            outcome.remark,
            f"Error: {outcome.text}" if outcome.failed else outcome.text,
            f"You already have {markers}." if markers else "",
        ]
    )
    return cut_to(text, _MAX_RESULT_TOKENS)


def _shortened(text: str, sources: Sequence[Source], room: int) -> tuple[str, Sequence[Source]]:
    """Return a result that fits, and the sources that it has whole. The last ones are left out first."""
    result = joined([text, present_sources(sources)])
    if tokens_in(result) <= room:
        return result, sources
    budget = ContextBudget(tokens=None, room=room - tokens_in(text) - _REMARK_TOKENS)
    kept = first_that_fit(sources, budget)
    left_out = len(sources) - len(kept)
    remark = f"There is no room for the other {left_out} passages." if left_out else ""
    result = joined([text, present_sources(kept), remark])
    return (result, kept) if tokens_in(result) <= room else (cut_to(result, room), [])
