import io

import pytest
from PIL import Image

from citewell.errors import InvalidArgument, NotFound
from citewell.v1.attachments_pb2 import DeleteAttachmentRequest
from citewell.v1.models_pb2 import Model
from tests.support.model_server import Says
from tests.support.runs import notices, story_of

JPEG_IN_BASE64 = ("/9j/", "_9j_")


@pytest.mark.usefixtures("any_provider")
@pytest.mark.parametrize("mode", ["classic", "agentic"])
def test_a_file_and_a_picture_reach_the_model(admin, agent, model, folder, mode):
    Image.new("RGB", (64, 64), "red").save(picture := io.BytesIO(), "PNG")
    files = folder({"offer.html": "<p>The offer is <b>4,200</b> euros.</p>", "shot.png": picture.getvalue()})
    ids = [admin.attach(files / name).id for name in ("offer.html", "shot.png")]
    admin.ask("Is this fair?", agent=agent, attachments=ids, mode=mode)
    [call] = model.calls
    assert all(text in call.text for text in ("offer.html", "4,200", "image/jpeg"))
    assert any(start in call.text for start in JPEG_IN_BASE64)


def test_a_follow_up_has_the_attachment_until_it_is_deleted(admin, agent, model, folder):
    attachment = admin.attach(folder({"offer.txt": "The offer is 4,200 euros."}) / "offer.txt")
    conversation = admin.ask("Is this fair?", agent=agent, attachments=[attachment.id]).conversation_id
    admin.ask("Why?", agent=agent, conversation_id=conversation)
    admin.attachments.DeleteAttachment(DeleteAttachmentRequest(id=attachment.id))
    admin.ask("Really?", agent=agent, conversation_id=conversation)
    first, _, second, _, third = model.calls  # each follow-up is rewritten first
    assert ["4,200" in call.text for call in (first, second, third)] == [True, True, False]


def test_an_attachment_that_is_too_long_is_cut_with_a_notice(admin, agent, configure, model, folder):
    configure(Model, context_tokens=4000)
    attachment = admin.attach(folder({"log.txt": "All is well. " * 5000 + "Omega"}) / "log.txt")
    assert notices(story_of(admin, agent, attachments=[attachment.id])) == ["attachment_cut"]
    assert "Omega" not in model.calls[0].text


def test_an_attachment_is_private_and_must_be_readable(admin, account, agent, folder):
    files = folder({"note.txt": "Mine.", "broken.pdf": "%PDF-1.7 and nothing more"})
    with pytest.raises(NotFound, match="attachment"):
        account().client.ask("What is it?", agent=agent, attachments=[admin.attach(files / "note.txt").id])
    with pytest.raises(InvalidArgument, match=r"broken\.pdf can't be read"):
        admin.attach(files / "broken.pdf")


@pytest.mark.parametrize("mode", ["classic", "agentic"])
def test_a_file_outlasts_the_turn_that_it_came_with(admin, agent, model, folder, mode):
    model.script(Says(["word " * 2000]))
    file = admin.attach(folder({"a.txt": "The walrus sleeps."}) / "a.txt")
    run = admin.ask("Read this.", agent=agent, attachments=[file.id])
    for _ in range(3):
        admin.ask("Go on.", agent=agent, conversation_id=run.conversation_id, mode=mode)
    earlier_turns = str(model.calls[-1].body["messages"][:-1])
    assert ("Read this." in earlier_turns, "The walrus sleeps." in model.calls[-1].text) == (
        False,
        True,
    )
