"""Finds the sign-offs that led to a node, in its own graph and in the graphs around that."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from citewell.v1.approvals_pb2 import APPROVAL_STATUS_APPROVED
from citewell_workflow.graphs.paths import graph_after
from citewell_workflow.journal.step import Step
from citewell_workflow.nodes.visit import Visit


@dataclass(frozen=True)
class SignOff:
    """A decided visit to an `approval` node."""

    visit: Visit
    alongside: list[Step]  # the visits on the way to the node, from the sign-off's own graph inwards

    @property
    def is_approved(self) -> bool:
        return self.visit.record.exit == "approved"

    @property
    def signers(self) -> set[str]:
        decisions = (each for request in self.visit.step.record.approvals for each in request.decisions)
        return {each.decider for each in decisions if each.status == APPROVAL_STATUS_APPROVED}


async def sign_offs_before(visit: Visit) -> list[SignOff]:
    """Return the approved sign-offs that led to the node, and the rejected ones that were meant to."""
    steps = visit.change.steps
    found: list[SignOff] = []
    line = [step for step in (visit.step, *steps.ancestors(visit.step)) if step.kind == "node"]
    for depth, step in enumerate(line):
        plan = await visit.peers.programs.plan(steps[step.parent].record.graph.program_id)
        holder = replace(visit, plan=plan, step=step)
        if not any(node.HasField("approval") for node in holder.body.nodes):
            continue
        visits = await _visits_up_to(visit, step)
        inner = [each for inside in line[:depth] for each in await _visits_up_to(visit, inside)]
        found += [SignOff(each, [*visits, *inner]) for each in _leading_to(holder, visits)]
    return found


async def _visits_up_to(visit: Visit, step: Step) -> list[Step]:
    steps = visit.change.steps
    return [each for each in await steps.parts(steps[step.parent]) if each.number <= step.number]


def _leading_to(target: Visit, visits: list[Step]) -> Iterator[Visit]:
    body = target.body
    place = body.place_of[target.node.id]
    latest = {body.place_of[step.record.node.id]: step for step in visits}
    for own_place, step in latest.items():
        if step.record.node.kind != "approval":
            continue
        earlier_nodes = body.layout.graph.predecessors(own_place)
        if any(
            latest[each].record.node.begin_tick > step.record.end_tick
            for each in latest.keys() & earlier_nodes
        ):
            continue  # a cycle has come round since, and has passed the sign-off by
        sign_off = replace(target, step=step)
        if step.record.node.exit == "approved":
            if place in graph_after(body, sign_off.node, "approved"):
                yield sign_off
        elif step.record.node.exit == "rejected":
            # Another branch has brought the run here, such as that of a sign-off beside this one.
            is_next = place in graph_after(body, sign_off.node, "approved", stop_at=("http", "tool"))
            if is_next and place not in graph_after(body, sign_off.node, "rejected"):
                yield sign_off
