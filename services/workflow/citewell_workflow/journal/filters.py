"""Which documents a step may look at."""

from citewell.v1.search_pb2 import DocumentFilter
from citewell_common.filters import filters_of
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step


def filters_at(change: Change, step: Step) -> list[DocumentFilter]:
    """Return the run's filter, and that of each agent that the step is, or is a part of."""
    records = [each.record for each in (step, *change.steps.ancestors(step))]
    tasks = [record.agent.task if record.HasField("agent") else record.graph.chat for record in records]
    return filters_of(change.run, *(task.agent for task in tasks))
