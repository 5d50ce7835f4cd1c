"""A call to the model that may give the run's answer, which is checked against its sources and schema."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from citewell.errors import FailedPrecondition, InvalidArgument, ResourceExhausted
from citewell.v1.evidence_pb2 import VERDICT_WITHHELD
from citewell.v1.sources_pb2 import Source
from citewell.values import packed, unpacked
from citewell_agent.answering.findings import by_hash_only, results_in
from citewell_agent.answering.judging import judge_answer
from citewell_agent.answering.opening import said_by_model
from citewell_agent.answering.outages import HelperOutage
from citewell_agent.answering.prompt import joined
from citewell_agent.answering.step import Step
from citewell_agent.answering.verdicts import enforce_strictness, given_in
from citewell_agent.citing.quotes import citations_in
from citewell_agent.citing.snapshots import Snapshots
from citewell_agent.evidence.structured import stated_values
from citewell_agent.replies import json_in
from citewell_agent.tools.parameters import inlined
from citewell_common.internal.v1.steps_pb2 import Answer, StepResult, UnjudgedAnswer
from citewell_common.models.chat import Prompt, Reply, from_user
from citewell_common.schemas import mismatch
from citewell_common.sources import hashes_in, restore

_MAX_REPAIRS = 2
_REPAIR = "That doesn't match the schema: {}. Reply with the corrected JSON only."


class AnswerStopped(ResourceExhausted):
    """The model was stopped at a limit, and what it had written can't serve as the answer."""


async def ask_for_answer(step: Step, prompt: Prompt) -> Reply:
    agent = step.task.agent
    refused = [
        each.result for each in takewhile(lambda each: each.result.memo.complaint, reversed(step.rounds))
    ]
    if len(misfits := [each for each in refused if not each.memo.draft]) > _MAX_REPAIRS:
        raise FailedPrecondition(
            f"the model's answer doesn't match output_schema: {misfits[0].memo.complaint}"
        )
    messages = list(prompt.messages)
    for each in reversed(refused):
        complaint = each.memo.complaint if each.memo.draft else _REPAIR.format(each.memo.complaint)
        messages += [said_by_model(each.memo.draft or each.text), from_user([complaint])]
    if not agent.HasField("output_schema"):
        return await step.ask(
            replace(prompt, messages=messages), as_answer=not step.task.HasField("investigation")
        )
    schema = unpacked(agent.output_schema)
    wanted = f"Your final answer must be JSON only, and match this JSON Schema: {agent.output_schema.text}"
    # Providers enforce only objects, and many can't do so along with tools.
    enforced = inlined(schema, schema) if schema.get("type") == "object" and not prompt.tools else None
    return await step.ask(
        replace(
            prompt, instructions=joined([prompt.instructions, wanted]), messages=messages, schema=enforced
        )
    )


def check_not_stopped(step: Step, reply: Reply) -> None:
    """A person can read part of an answer, with a notice. A program or a node would take it as whole."""
    if not reply.stopped_at:
        return
    limit = step.limit_that_stopped(reply)
    if step.task.in_workflow or step.task.agent.HasField("output_schema") or not reply.text.strip():
        raise AnswerStopped(f"the model was stopped before it had answered, because {limit}")
    if not (step.budget.is_wrapping_up or step.task.HasField("investigation")):
        step.outbox.notify("limit_reached", f"The answer was stopped, because {limit}.")


async def as_answer(step: Step, reply: Reply, sources: Sequence[Source]) -> StepResult:
    """With a complaint in place of the answer, another step follows."""
    check_not_stopped(step, reply)
    result, answer = step.result(reply), Answer()
    if step.task.agent.HasField("output_schema"):
        schema = unpacked(step.task.agent.output_schema)
        try:
            text, value = json_in(reply.text)
            result.memo.complaint = mismatch(schema, value)
        except InvalidArgument as error:
            result.memo.complaint = str(error)
        if result.memo.complaint:
            return result
        result.text, answer = text, Answer(value=packed(value))
        answer.citations.extend(citations_in("\n".join(_texts_in(value)), step.task.question, sources))
        answer.evidence.CopyFrom(
            await step.check(stated_values(text, schema), sources, given_in(step.task), shown=text)
        )
    elif not step.task.HasField("investigation"):
        answer.citations.extend(citations_in(reply.text, step.task.question, sources))
        answer.evidence.CopyFrom(await step.check(reply.text, sources, given_in(step.task)))
        if reply.cut_short:
            step.outbox.notify("answer_cut_short", "The model stopped early, at a length limit or a filter.")
    result.answer.CopyFrom(answer)
    await _judge(step, result, sources)
    return result


async def resume_judging(step: Step, snapshots: Snapshots) -> StepResult:
    """Finish the answer that an earlier attempt wrote while its judge was away."""
    unjudged = step.request.unjudged
    sources = list(unjudged.sources)
    restore(sources, await snapshots.open(step.caller, hashes_in([sources])))
    sources += results_in(step.rounds, step.caller.id)
    result = unjudged.result
    text_with_notes, result.text = result.text, unjudged.text
    await _judge(step, result, sources)
    if result.HasField("answer") and result.answer.evidence.verdict != VERDICT_WITHHELD:
        result.text = text_with_notes
    return result


async def _judge(step: Step, result: StepResult, sources: Sequence[Source]) -> None:
    try:
        await judge_answer(step, result, sources)
    except HelperOutage as outage:
        step.judge_failure = outage.failure
        step.judge_failure.unjudged.CopyFrom(UnjudgedAnswer(text=result.text, sources=by_hash_only(sources)))
    else:
        enforce_strictness(step, result, result.text)


def _texts_in(value: object) -> list[str]:
    """A list of numbers is no citation."""
    if isinstance(value, dict | list):
        return [
            text
            for item in (value.values() if isinstance(value, dict) else value)
            for text in _texts_in(item)
        ]
    return [value] if isinstance(value, str) else []
