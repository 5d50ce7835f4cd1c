"""What can't be read of an attachment is told to the person and to the model."""

from citewell.codec import from_json
from citewell.v1.workflows_pb2 import Workflow
from tests.support.graphs import graph
from tests.support.paged_files import mail_with_damaged
from tests.support.runs import notices, story_of


def test_an_unread_part_reaches_the_person_and_the_model(admin, agent, model, folder):
    attachment = admin.attach(folder({"offer.eml": mail_with_damaged("terms.pdf")}) / "offer.eml")
    [warning] = attachment.warnings
    assert "terms.pdf" in warning
    assert notices(story_of(admin, agent, attachments=[attachment.id])) == ["attachment_incomplete"]
    assert "Warning about this file" in model.calls[0].text
    assert "terms.pdf" in model.calls[0].text


def test_a_workflow_tells_of_an_unread_part_of_its_file(stack, admin, agent, name, folder):
    start = {"start": {"inputs": [{"name": "mail", "type": "file"}]}}
    read = {"agent": {"name": agent, "question": "What is offered?", "files": "state.mail"}}
    admin.apply(from_json(Workflow, {"name": name, **graph(start=start, read=read)}))
    path = folder({"offer.eml": mail_with_damaged("terms.pdf")}) / "offer.eml"
    said = stack.run("run", name, "--file", f"mail={path}").stderr
    assert "offer.eml: The attachment terms.pdf was not read" in said
