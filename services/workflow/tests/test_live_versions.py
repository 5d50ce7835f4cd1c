"""Those who may only run an agent or a workflow are shown the version that they would run."""

from citewell.v1.agents_pb2 import ListAgentsRequest
from citewell.v1.workflows_pb2 import ListWorkflowsRequest
from tests.support.graphs import graph
from tests.support.publishing import publish


def taking(*names):
    return graph(start={"start": {"inputs": [{"name": name} for name in names]}})


def inputs_of(workflow):
    return [field.name for field in workflow.nodes[0].start.inputs]


def test_a_member_gets_the_live_version_of_a_workflow(admin, account, workflow):
    member, editor = account(), account("builder")
    sharing = {"readers": ["everyone"], "editors": [editor.subject]}
    name = workflow(taking("amount"), description="Pays.", **sharing)
    assert inputs_of(member.client.get("Workflow", name)) == ["amount"]
    publish(admin, name)
    workflow(taking("amount", "reason"), description="Not yet announced.", **sharing)
    listed = member.client.items(member.client.workflows.ListWorkflows, ListWorkflowsRequest())
    [shown] = (each for each in listed if each.name == name)
    assert (inputs_of(shown), shown.description, shown.published_version) == (["amount"], "Pays.", 1)
    assert member.client.get("Workflow", name) == shown
    assert inputs_of(editor.client.get("Workflow", name)) == ["amount", "reason"]


def test_a_member_gets_the_live_version_of_an_agent(admin, account, group, agent, configure):
    member, editor = account().client, account("builder", groups=[group]).client
    configure(editors=[f"group:{group}"])
    publish(admin, agent=agent)
    configure(instructions="Not yet announced.", description="Next.")
    [shown] = (
        each for each in member.items(member.agents.ListAgents, ListAgentsRequest()) if each.name == agent
    )
    assert (shown.instructions, shown.description, shown.readers) == ("Be brief.", "", ["everyone"])
    assert member.get("Agent", agent) == shown
    assert editor.get("Agent", agent).instructions == "Not yet announced."
