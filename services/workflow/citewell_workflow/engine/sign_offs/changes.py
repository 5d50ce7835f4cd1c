"""Finds what has happened between a sign-off and a write, which its approvers could not know of."""

from collections.abc import Iterator
from itertools import pairwise

from citewell.v1.approvals_pb2 import APPROVAL_STATUS_ANSWERED
from citewell_common.text import STORED_CHARACTERS, cut
from citewell_workflow.engine.sign_offs.earlier import SignOff
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.formulas.expressions import expression
from citewell_workflow.formulas.formula import FormulaError
from citewell_workflow.journal.entries import NOW
from citewell_workflow.journal.involvement import is_input
from citewell_workflow.journal.step import Step
from citewell_workflow.journal.tree import StepTree
from citewell_workflow.tables import SUCCEEDED


async def prompt_now(sign_off: SignOff) -> str | None:
    try:
        return cut(await sign_off.visit.text(sign_off.visit.spec.prompt), STORED_CHARACTERS)
    except FormulaError:
        return None


async def has_subject_changed(sign_off: SignOff) -> bool:
    """Say whether the approvers would be asked about something else now."""
    if await prompt_now(sign_off) != sign_off.visit.request["prompt"]:
        return True
    # A child workflow or a map's item has a state of its own, so the change shows in what it would be given.
    holder = sign_off.outermost
    then = await _given_to(holder, holder.step.record.end_tick)
    now = await _given_to(holder, NOW)
    if isinstance(then, dict) and isinstance(now, dict):
        return any(now.get(key) != value for key, value in then.items())
    return then != now


async def is_repeat(sign_off: SignOff, write: Step) -> bool:
    """Say whether a cycle or a loop has brought the run to the write's node again since the sign-off."""
    steps = sign_off.visit.change.steps
    for inner, outer in _with_parents(steps, write, sign_off.outermost.step.parent):
        if outer.record.node.kind == "loop" and inner.record.graph.index:
            return True
        if outer.kind == "graph":
            visits = await steps.parts(outer, since=sign_off.visit.step.number)
            if any(
                (each.record.node.id, each.status) == (inner.record.node.id, SUCCEEDED) for each in visits
            ):
                return True
    return False


async def has_input_since(sign_off: SignOff, write: Step, tick: int) -> bool:
    """Say whether anyone but the signers has since entered something that may have reached the write."""
    around = await _steps_around(sign_off.visit.change.steps, write, sign_off.outermost.graph.home)
    if any(step.record.node.HasField("edits") and step.record.node.begin_tick > tick for step in around):
        return True
    decisions = [
        (step, approval)
        for step in around
        for approval in step.record.approvals
        if step.record.end_tick > tick and approval.decider not in sign_off.signers
    ]
    if any(is_input(step, approval) for step, approval in decisions):
        return True
    # A choice only picks among the graph's own ways, but it must not multiply the write.
    has_choice = any(approval.status == APPROVAL_STATUS_ANSWERED for _, approval in decisions)
    return has_choice and await is_repeat(sign_off, write)


async def _steps_around(steps: StepTree, write: Step, home: int) -> list[Step]:
    """Return the steps beside the write and its ancestors, with those parts that involved people."""
    around: list[Step] = []
    for inner, outer in _with_parents(steps, write, home):
        if outer.record.node.kind == "map":
            continue  # the other items write only to their own state
        parts = await steps.parts(outer)
        nested = (number for part in parts if part is not inner for number in part.record.parts_with_people)
        around += [*parts, *await steps.get(*nested)]
    return around


def _with_parents(steps: StepTree, step: Step, top: int) -> Iterator[tuple[Step, Step]]:
    """Yield the step and its ancestors, each with its parent, until that parent is `top`."""
    for inner, outer in pairwise([step, *steps.ancestors(step)]):
        yield inner, outer
        if outer.number == top:
            return


async def _given_to(holder: Visit, tick: int) -> object:
    """Return a child workflow's inputs or a map's items, as the state at this tick gives them."""
    source = holder.node.workflow.inputs or holder.node.map.items
    if not source:
        return None
    formula = expression(source)
    state = await holder.change.entries.as_of(tick).get(holder.graph.scopes, formula.reads)
    try:
        return await formula.evaluate(state, holder.change.state.facts.text)
    except FormulaError:
        return None
