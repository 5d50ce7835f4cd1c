"""One step of the loop in which a model calls tools until it can answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic_ai.tools import ToolDefinition

from citewell.v1.sources_pb2 import Source
from citewell.values import unpacked
from citewell_agent.answering import guards
from citewell_agent.answering.concluding import as_answer, ask_for_answer
from citewell_agent.answering.findings import by_hash_only
from citewell_agent.answering.opening import Opening
from citewell_agent.answering.prompt import quoted
from citewell_agent.answering.step import Step
from citewell_agent.answering.tokens import cut_to, tokens_in
from citewell_agent.answering.transcript import Exchange, as_notes, exchanges_in, room_for_results, stored
from citewell_agent.tools.calls import calls_from
from citewell_agent.tools.provenance import hold_unless_given, provenance_of
from citewell_common.addresses import FETCH_URL
from citewell_common.internal.v1.calls_pb2 import Call, Function
from citewell_common.internal.v1.steps_pb2 import Job, Memo, StepResult, Tally
from citewell_common.models.chat import Prompt, Reply

_READS_AT_ONCE = 8  # anything that writes waits for the calls before it
_SUMMARY_SHARE = 0.15  # of the window
_WORTH_COMPACTING = 0.1
_RESULT_TEXT_TOKENS = 50  # for what a call says besides its sources

_SUMMARIZE = """\
Don't answer yet. Your notes will replace the record above, so write down all that you will still need: \
the facts found, each with the number of its source in square brackets, what was done, and what failed."""
_WRAP_UP = "You can call no more tools. Answer now from what you have, and say what is still open."


def reached_limit(step: Step) -> guards.Limit | None:
    """Return the budget that is spent, or the limit at which an earlier reply was stopped."""
    stopped = (guards.Limit(each.result.memo.limit) for each in step.rounds if each.result.memo.limit)
    return step.budget.reached_limit() or next(stopped, None)


@dataclass(frozen=True)
class ToolLoop:
    """Where an agent stands at the start of a step, and the three things that it can do from there."""

    step: Step
    instructions: str
    opening: Opening
    request: list[str]  # the paragraphs of the user's message
    functions: list[Function]
    sources: dict[int, Source]
    window: int

    async def take_step(self) -> StepResult:
        if (
            limit := reached_limit(self.step)
            or guards.exhausted(self.step.task, self.tally)
            or self.overflow()
        ):
            return await self.wrap_up(limit)
        return await (self.compact() if self.should_compact() else self.go_on())

    @cached_property
    def exchanges(self) -> list[Exchange]:
        return exchanges_in(self.step.rounds, self.sources, self.window)

    @cached_property
    def tally(self) -> Tally:
        return guards.tally_after(self.step.rounds[-1]) if self.step.rounds else Tally()

    def overflow(self) -> guards.Limit | None:
        return (
            guards.Limit("context")
            if self.exchanges and self._size >= guards.WRAP_UP_AT * self.window
            else None
        )

    def should_compact(self) -> bool:
        gain = sum(exchange.tokens for exchange in self.exchanges[:-1])
        return self._size >= guards.COMPACT_AT * self.window and gain >= _WORTH_COMPACTING * self.window

    async def go_on(self) -> StepResult:
        messages = self.opening.then(*self._request)
        messages += [message for exchange in self.exchanges for message in exchange.messages()]
        offers = (function.offer for function in self.functions)
        tools = [
            ToolDefinition(
                name=offer.name,
                description=offer.description,
                parameters_json_schema=unpacked(offer.parameters),
                strict=False,
            )
            for offer in offers
        ]
        reply = await ask_for_answer(self.step, Prompt(self.instructions, messages, tools))
        is_part_of_task = self.step.task.HasField("investigation")
        if reply.stopped_at and (self.exchanges or is_part_of_task or not reply.text.strip()):
            return self._stopped(reply)
        if not reply.message.tool_calls:
            return self._noted(await self._as_answer(reply))
        calls = calls_from(
            reply.message.tool_calls, self.functions, unattended=self.step.task.HasField("unattended")
        )
        if fetches := [call for call in calls if call.function.offer.name == FETCH_URL]:
            provenance = provenance_of(self.step, self.opening.attachment_texts, self.sources.values())
            for call in fetches:
                hold_unless_given(call, provenance, unattended=self.step.task.HasField("unattended"))
        _share_room(calls, room_for_results(self.window))
        result = self.step.result(reply)
        result.jobs.extend(Job(call=call) for call in calls)
        result.jobs_at_once = _READS_AT_ONCE if all(call.function.read_only for call in calls) else 1
        result.memo.message = stored(reply.message)
        return self._noted(result)

    async def compact(self) -> StepResult:
        """The last round stays, since a provider may demand its reasoning back."""
        reply = await self.step.ask(self._as_text(self.exchanges[:-1], _SUMMARIZE))
        if reply.stopped_at:
            return self._stopped(reply)
        result = self.step.result(reply)
        summary = cut_to(result.text, int(_SUMMARY_SHARE * self.window))
        result.memo.CopyFrom(
            Memo(summary=summary, functions=self.functions, sources=by_hash_only(self.sources.values()))
        )
        result.memo.named_hosts.extend(sorted(provenance_of(self.step).named_hosts))
        result.forget_before = self.exchanges[-1].round.step
        self.step.outbox.notify("context_compacted", "The earlier steps were summarized, to make room.")
        return self._noted(result)

    async def wrap_up(self, limit: guards.Limit) -> StepResult:
        task = self.step.task
        self.step.budget.is_wrapping_up = True
        if not task.HasField("investigation") and not (
            self.step.rounds and self.step.rounds[-1].result.memo.complaint
        ):
            self.step.outbox.notify("limit_reached", f"The agent answers from what it has, because {limit}.")
        reply = await ask_for_answer(self.step, self._as_text(self.exchanges, _WRAP_UP))
        return self._noted(await self._as_answer(reply))

    async def _as_answer(self, reply: Reply) -> StepResult:
        return await as_answer(self.step, reply, [*self.opening.sources, *self.sources.values()])

    @cached_property
    def _request(self) -> list[str]:
        summaries = [each.result.memo.summary for each in self.step.rounds if each.result.memo.summary]
        notes = [f"Your notes on the steps so far:\n{quoted('notes', summary)}" for summary in summaries[-1:]]
        return [*self.request, *notes]

    @cached_property
    def _opening_size(self) -> int:
        return self.opening.tokens + sum(map(tokens_in, [self.instructions, *self._request]))

    @cached_property
    def _size(self) -> int:
        """Of the next request. The server's count of the last one corrects an estimate that is too low."""
        offers = sum(
            tokens_in(each.offer.description + each.offer.parameters.text) for each in self.functions
        )
        estimate = self._opening_size + offers + sum(exchange.tokens for exchange in self.exchanges)
        if not (self.step.rounds and self.step.rounds[-1].outcomes):
            return estimate
        last = self.exchanges[-1]
        return max(estimate, last.response.usage.total_tokens + sum(map(tokens_in, last.results)))

    def _as_text(self, exchanges: list[Exchange], closing: str) -> Prompt:
        room = max(
            int(guards.COMPACT_AT * self.window) - self._opening_size, int(_SUMMARY_SHARE * self.window)
        )
        return Prompt(
            self.instructions, self.opening.then(*self._request, as_notes(exchanges, room), closing)
        )

    def _stopped(self, reply: Reply) -> StepResult:
        """Set aside a reply that was stopped at a limit, so that the next step wraps up."""
        result = self.step.result(reply)
        result.memo.limit = self.step.limit_that_stopped(reply).name
        return self._noted(result)

    def _noted(self, result: StepResult) -> StepResult:
        """With what later steps need."""
        if not result.HasField("answer") or self.step.judge_failure:  # a judge may yet send the answer back
            result.memo.tally.CopyFrom(self.tally)
            result.memo.functions.extend([] if self.step.rounds else self.functions)
        elif self.step.task.HasField("investigation"):
            result.answer.sources.extend(by_hash_only(self.sources.values()))
        return result


def _share_room(calls: Sequence[Call], room: int) -> None:
    """Tell each call how much it may bring, so that three searches don't each fetch a prompt's worth."""
    calls_by_tool = Counter(call.function.tool for call in calls)
    for call in calls:
        call.result_room = max(0, room // calls_by_tool[call.function.tool] - _RESULT_TEXT_TOKENS)
