"""Finds the sign-offs that led to a node, in the graphs around it and inside the nodes before it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from citewell.v1.approvals_pb2 import APPROVAL_STATUS_APPROVED
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.graphs.paths import graph_after, targets_of
from citewell_workflow.graphs.plan import Body
from citewell_workflow.journal.step import Step

_KINDS_WITH_GRAPHS = ("loop", "map", "workflow")


@dataclass(frozen=True)
class SignOff:
    """A decided visit to an `approval` node."""

    visit: Visit
    # The visit that the later node follows: the sign-off itself, or the loop, map or child that it was in.
    outermost: Visit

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
    for step in (visit.step, *steps.ancestors(visit.step)):
        if step.kind != "node":
            continue
        target = await _visit_to(step, visit)
        graph = steps[step.parent]
        if graph.record.parts_with_people or any(node.HasField("approval") for node in target.body.nodes):
            visits = [each for each in await steps.parts(graph) if each.number <= step.number]
            found += await _leading_to(target, visits)
    return found


async def _leading_to(target: Visit, visits: list[Step]) -> list[SignOff]:
    body = target.body
    place = body.place_of[target.node.id]
    found = []
    for step in _current_visits(body, visits):
        earlier = replace(target, step=step)
        onward_exit = "approved" if step.record.node.kind == "approval" else step.record.node.exit
        decided = await _decided_in(earlier)
        if not decided or place not in graph_after(body, earlier.node, onward_exit):
            continue
        # A graph may lead on from a rejection. If it didn't, another branch has brought the run here.
        has_led_here = place in _reached_from(body, step, visits)
        sign_offs = (SignOff(each, outermost=earlier) for each in decided)
        found += [each for each in sign_offs if each.is_approved or not has_led_here]
    return found


async def _decided_in(visit: Visit) -> list[Visit]:
    """Return the visit itself if it is a sign-off, or else those in its body or child workflow."""
    record = visit.record
    if record.kind == "approval":
        return [visit] if record.exit in ("approved", "rejected") else []
    if record.kind not in _KINDS_WITH_GRAPHS or not visit.step.record.parts_with_people:
        return []
    found: list[Visit] = []
    for graph in reversed(await visit.change.steps.parts(visit.step, since=record.first_part)):
        if graph.record.parts_with_people:
            found += await _decided_in_graph(graph, visit)
        if found and record.kind == "loop":
            break  # a round's sign-offs replace those of the rounds before it
    return found


async def _decided_in_graph(graph: Step, holder: Visit) -> list[Visit]:
    plan = await holder.peers.programs.plan(graph.record.graph.program_id)
    body = plan.bodies[graph.record.graph.body]
    found: list[Visit] = []
    for step in _current_visits(body, await holder.change.steps.parts(graph)):
        found += await _decided_in(replace(holder, plan=plan, step=step))
    return found


def _current_visits(body: Body, visits: list[Step]) -> Iterator[Step]:
    """Yield each node's latest visit if it has ended, unless a cycle has come round and passed it by."""
    latest = {body.place_of[step.record.node.id]: step for step in visits}
    for place, step in latest.items():
        before = (latest[each] for each in body.layout.graph.predecessors(place) if each in latest)
        is_passed_by = any(each.record.node.begin_tick > step.record.end_tick for each in before)
        if step.record.node.HasField("exit") and not is_passed_by:
            yield step


def _reached_from(body: Body, origin: Step, visits: list[Step]) -> set[int]:
    """Return the places that the run has come to from the visit, by the exits that it really took."""
    reached = set(targets_of(body, origin.record.node.id, origin.record.node.exit))
    for step in visits:
        node = step.record.node
        if step.number > origin.number and body.place_of[node.id] in reached and node.HasField("exit"):
            reached.update(targets_of(body, node.id, node.exit))
    return reached


async def _visit_to(step: Step, other: Visit) -> Visit:
    graph = other.change.steps[step.parent].record.graph
    return replace(other, plan=await other.peers.programs.plan(graph.program_id), step=step)
