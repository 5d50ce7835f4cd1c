"""Checks, as a node is about to make a call, that the sign-offs before it still hold."""

import hashlib
import json
from collections.abc import Sequence
from functools import partial

from citewell.errors import Cancelled
from citewell.v1.approvals_pb2 import (
    APPROVAL_KIND_SIGN_OFF,
    APPROVAL_STATUS_ANSWERED,
    APPROVAL_STATUS_APPROVED,
    Approval,
    CoveredCall,
)
from citewell_common.text import STORED_CHARACTERS, cut
from citewell_workflow.formulas.formula import FormulaError
from citewell_workflow.journal.asking import ask
from citewell_workflow.journal.step import Step
from citewell_workflow.nodes.people import address, sign_off_terms
from citewell_workflow.nodes.types import Then, Work
from citewell_workflow.nodes.visit import Visit
from citewell_workflow.sign_offs.earlier import SignOff, sign_offs_before
from citewell_workflow.tables import SUCCEEDED

_ASK_AGAIN = "{}\n\nThe run has changed since this was approved, so please check the call and decide again."


def request_hash(request: object) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


async def hold_write(work: Work, call: CoveredCall) -> Then | None:
    """Return what has to happen in place of the node's write, or nothing if it may go ahead."""
    visit = work.visit
    if visit.change.run.evaluation_id:
        return None  # its writes and its sign-offs are not real
    sign_offs = await sign_offs_before(visit)
    for sign_off in sign_offs:
        if not sign_off.is_approved:
            return partial(_stop, sign_off.visit.node.id)
    for sign_off in sign_offs:
        if not _renewal(visit, sign_off) and await _is_outdated(visit, sign_off, sign_offs):
            return await _ask_again(work, sign_off, call)
    return None


async def signers_of(visit: Visit) -> set[str]:
    """Return the people who were shown the node's very call in a sign-off, and approved it."""
    signers: set[str] = set()
    for sign_off in await sign_offs_before(visit):
        shown = {call.node for request in sign_off.visit.step.record.approvals for call in request.calls}
        if renewal := _renewal(visit, sign_off):
            signers.update(decision.decider for decision in renewal.decisions)
        elif visit.node.id in shown and _foreseen(visit, sign_off) == request_hash(visit.request):
            signers |= sign_off.signers
    return signers


def rejection_of(node: str) -> Cancelled:
    return Cancelled(f"node {node!r} was rejected")


async def _stop(rejected: str, visit: Visit) -> None:
    await visit.give_up(rejection_of(rejected))


def _renewal(visit: Visit, sign_off: SignOff) -> Approval | None:
    """Return the approval that this visit got by asking the sign-off's approvers again."""
    wanted = APPROVAL_KIND_SIGN_OFF, sign_off.visit.plan.workflow.name, sign_off.visit.node.id
    for each in visit.step.record.approvals:
        if (each.kind, each.workflow, each.node) == wanted and each.status == APPROVAL_STATUS_APPROVED:
            return each
    return None


def _foreseen(visit: Visit, sign_off: SignOff) -> str | None:
    """Return the hash of the request that the sign-off expects of this visit. It stands for one call."""
    if visit.step.parent != sign_off.visit.step.parent or _is_repeat(visit, sign_off):
        return None
    return sign_off.visit.record.foreseen.get(visit.node.id)


def _is_repeat(visit: Visit, sign_off: SignOff) -> bool:
    return any(
        (step.parent, step.record.node.id, step.status) == (visit.step.parent, visit.node.id, SUCCEEDED)
        for step in sign_off.alongside
        if step.number > sign_off.visit.step.number
    )


async def _is_outdated(visit: Visit, sign_off: SignOff, sign_offs: Sequence[SignOff]) -> bool:
    if foreseen := _foreseen(visit, sign_off):
        return foreseen != request_hash(visit.request)
    if await _prompt_now(sign_off) != sign_off.visit.request["prompt"]:
        return True
    # What people entered before a later sign-off by named approvers is for those approvers to judge.
    judges = [sign_off, *(each for each in sign_offs if each.visit.request["ask"])]
    since = max(each.visit.record.begin_tick for each in judges)
    is_repeat = _is_repeat(visit, sign_off)
    return any(
        _is_edit(step, since) or (_is_answer(step, since, sign_off) and (is_repeat or _has_values(step)))
        for step in sign_off.alongside
    )


def _is_edit(step: Step, since: int) -> bool:
    return step.record.node.HasField("edits") and step.record.node.begin_tick > since


def _is_answer(step: Step, since: int, sign_off: SignOff) -> bool:
    """Say whether the step is a form that someone other than the signers has answered since then."""
    return (
        step.record.node.kind == "form"
        and step.record.end_tick > since
        and any(
            each.status == APPROVAL_STATUS_ANSWERED and each.decider not in sign_off.signers
            for each in step.record.approvals
        )
    )


def _has_values(form: Step) -> bool:
    return any(each.fields for each in form.record.approvals)


async def _prompt_now(sign_off: SignOff) -> str | None:
    try:
        return cut(await sign_off.visit.text(sign_off.visit.spec.prompt), STORED_CHARACTERS)
    except FormulaError:
        return None


async def _ask_again(work: Work, sign_off: SignOff, call: CoveredCall) -> Then:
    """Put the call to those whom the sign-off asked, on the same terms."""
    original = sign_off.visit
    request = {"ask": original.request["ask"], "escalate_to": []}
    subjects = await work.visit.peers.identity.resolve(await work.attempt.owner(), request["ask"])
    prompt = await _prompt_now(sign_off) or original.request["prompt"]

    async def ask_approvers(visit: Visit) -> None:
        approval = sign_off_terms(original.spec)
        approval.prompt = _ASK_AGAIN.format(prompt)
        approval.workflow = original.plan.workflow.name
        approval.node = original.node.id
        approval.calls.append(call)
        deciders = address(
            visit, approval, request, subjects, exclude_requester=original.spec.exclude_requester
        )
        ask(visit.change, visit.step, approval, deciders, notify=original.spec.notify)

    return ask_approvers
