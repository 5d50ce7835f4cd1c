"""What has been spent, and what is left, of the budgets around a call to a model."""

from collections.abc import Iterator

from citewell.errors import ResourceExhausted
from citewell_common.internal.v1.calls_pb2 import ReviewCallRequest
from citewell_common.internal.v1.journal_pb2 import GraphRecord
from citewell_common.internal.v1.steps_pb2 import TakeStepRequest
from citewell_workflow.engine.steps.agent import lead_of
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step


def add_budgets(request: TakeStepRequest | ReviewCallRequest, change: Change, step: Step) -> None:
    """Tell the agent service what it needs to keep the call within its agent's and workflows' budgets."""
    if (parent := change.steps[step.parent]).kind == "agent":
        lead = lead_of(change, parent)
        request.spent.CopyFrom(lead.spent)
        request.seconds_spent = change.seconds_spent - lead.seconds_before
    graphs = list(_budgeted_graphs(change, step))
    if tokens := [
        each.budget.max_tokens - each.spent.total_tokens for each in graphs if each.budget.max_tokens
    ]:
        request.workflow_budget.tokens = min(tokens)
    if costs := [each.budget.max_cost - each.spent.cost for each in graphs if each.budget.max_cost]:
        request.workflow_budget.cost = min(costs)


def spent_workflow_budget(change: Change, step: Step) -> ResourceExhausted | None:
    """Return the error that names a workflow around the step whose budget is spent, if there is one."""
    for graph in _budgeted_graphs(change, step):
        for name, spent in {"max_tokens": graph.spent.total_tokens, "max_cost": graph.spent.cost}.items():
            if 0 < (limit := getattr(graph.budget, name)) <= spent:
                return ResourceExhausted(
                    f"workflow {graph.workflow!r} has spent its budget: {name} is {limit}"
                )
    return None


def _budgeted_graphs(change: Change, step: Step) -> Iterator[GraphRecord]:
    graphs = (each.record.graph for each in change.steps.ancestors(step))
    return (graph for graph in graphs if graph.HasField("budget"))
