"""Checks, as a node or its agent is about to make a call, that the sign-offs before it still hold."""

import hashlib
import json
from collections.abc import Sequence
from functools import partial
from uuid import uuid4

from citewell.v1.approvals_pb2 import APPROVAL_STATUS_APPROVED, Approval, CoveredCall
from citewell_common.internal.v1.identity_pb2 import ResolveSubjectsResponse
from citewell_workflow.engine.sign_offs.changes import (
    has_input_since,
    has_subject_changed,
    is_repeat,
    prompt_now,
)
from citewell_workflow.engine.sign_offs.earlier import SignOff, sign_offs_before
from citewell_workflow.engine.visits.people import assign_approvers, sign_off_terms
from citewell_workflow.engine.visits.types import Then, Work
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.journal.asking import ask, rejection_of
from citewell_workflow.journal.step import Step

_ASK_AGAIN = "{}\n\nThe run has changed since this was approved, so please check the call and decide again."


def request_hash(request: object) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


async def hold_write(work: Work, call: CoveredCall) -> Then | None:
    """Return what has to happen in place of the write, or nothing if it may go ahead.

    The write is the attempt's step, which is either the visit's own or a call by the visit's agent.
    """
    visit = work.visit
    write = work.attempt.step
    if visit.change.run.evaluation_id:
        return None  # its writes and its sign-offs are not real
    sign_offs = await sign_offs_before(visit)
    for sign_off in sign_offs:
        if not sign_off.is_approved:
            return partial(_stop, sign_off.visit.node.id)
    for sign_off in sign_offs:
        if not _renewal(write, sign_off) and await _is_outdated(work, sign_off, sign_offs):
            return await _ask_again(work, sign_off, call)
    return None


async def signers_of(visit: Visit) -> set[str]:
    """Return the people who were shown the node's very call in a sign-off, and approved it."""
    signers: set[str] = set()
    for sign_off in await sign_offs_before(visit):
        shown = {call.node for request in sign_off.visit.step.record.approvals for call in request.calls}
        if renewal := _renewal(visit.step, sign_off):
            signers.update(decision.decider for decision in renewal.decisions)
        elif visit.node.id in shown and await _expected_hash(visit, sign_off) == request_hash(visit.request):
            signers |= sign_off.signers
    return signers


async def _stop(rejected: str, visit: Visit) -> None:
    await visit.give_up(rejection_of(rejected))


def _key_of(sign_off: SignOff) -> str:
    """Return a key that is the same for visits to one node that asked the same people, as in a map."""
    visit = sign_off.visit
    return request_hash([visit.plan.id, visit.node.id, visit.request["ask"]])


def _renewal(write: Step, sign_off: SignOff) -> Approval | None:
    """Return the approval that the write got by asking the sign-off's approvers again."""
    wanted = write.record.renewals.get(_key_of(sign_off)), APPROVAL_STATUS_APPROVED
    return next((each for each in write.record.approvals if (each.id, each.status) == wanted), None)


async def _expected_hash(visit: Visit, sign_off: SignOff) -> str | None:
    """Return the hash of the request that the sign-off expects of this visit. It stands for one call."""
    if visit.step.parent != sign_off.visit.step.parent or await is_repeat(sign_off, visit.step):
        return None
    return sign_off.visit.record.foreseen.get(visit.node.id)


async def _is_outdated(work: Work, sign_off: SignOff, sign_offs: Sequence[SignOff]) -> bool:
    if foreseen := await _expected_hash(work.visit, sign_off):
        return foreseen != request_hash(work.visit.request)
    if await has_subject_changed(sign_off):
        return True
    # What people entered before a later sign-off by named approvers is for those approvers to judge.
    judges = [sign_off, *(each for each in sign_offs if _may_judge(each, sign_off))]
    since = max(each.visit.record.begin_tick for each in judges)
    return await has_input_since(sign_off, work.attempt.step, since)


def _may_judge(other: SignOff, sign_off: SignOff) -> bool:
    """A sign-off has no say about what was entered for another item of the same map."""
    is_other_item = other.outermost.step is sign_off.outermost.step and other.outermost.node.HasField("map")
    return bool(other.visit.request["ask"]) and not is_other_item


async def _resolve_keeping_deleted(work: Work, names: Sequence[str]) -> ResolveSubjectsResponse:
    """Give an approver who has been deleted an id that nobody has, so that the request can be reassigned."""
    subjects = await work.visit.peers.identity.resolve(await work.attempt.owner(), names, skip_unknown=True)
    for name in set(names) - set(subjects.ids_by_name):
        subjects.ids_by_name[name] = nobody = str(uuid4())
        subjects.names_by_id[nobody] = name
    return subjects


async def _ask_again(work: Work, sign_off: SignOff, call: CoveredCall) -> Then:
    """Put the call to those whom the sign-off asked, on the same terms."""
    original = sign_off.visit
    reassigned = next((each for each in original.step.record.approvals if each.reassigned_by), None)
    request = {
        "ask": list(reassigned.approvers) if reassigned else original.request["ask"],
        "escalate_to": [],
    }
    subjects = await _resolve_keeping_deleted(work, request["ask"])
    prompt = await prompt_now(sign_off) or original.request["prompt"]

    async def ask_approvers(visit: Visit) -> None:
        change = visit.change
        write = change.steps[work.attempt.step.number]
        approval = sign_off_terms(original.spec)
        if reassigned and reassigned.required:
            approval.required = reassigned.required
        approval.prompt = _ASK_AGAIN.format(prompt)
        approval.workflow = original.plan.workflow.name
        approval.node = original.node.id
        approval.calls.append(call)
        deciders = assign_approvers(
            change, write, approval, request, subjects, exclude_requester=original.spec.exclude_requester
        )
        ask(change, write, approval, deciders, notify=original.spec.notify)
        write.record.renewals[_key_of(sign_off)] = write.record.approvals[-1].id

    return ask_approvers
