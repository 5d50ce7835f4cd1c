"""The web addresses that people gave a run, for an agent whose question comes from a workflow's state."""

from citewell.v1.runs_pb2 import SPEAKER_ASSISTANT
from citewell_common.addresses import addresses_in
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.state import as_object


async def addresses_given_to(change: Change) -> set[str]:
    """Return those in the run's question or inputs. The rest of the state may hold a model's words."""
    root = change.steps[1].record
    if root.HasField("agent"):  # the workflow is one of its tools
        task = root.agent.task
        texts = [said.text for said in task.history.messages if said.speaker != SPEAKER_ASSISTANT]
        return addresses_in("\n".join([*texts, task.question]))
    if root.graph.HasField("chat"):  # its inputs include the model's earlier answers
        return addresses_in(root.graph.chat.question)
    inputs = await change.entries.as_of(1).get(root.graph.scopes, None)
    return addresses_in(as_object(inputs))
