"""What can't be read of an attachment is told to the person and to the model."""

from tests.support.paged_files import mail_with_damaged
from tests.support.runs import notices, story_of


def test_an_unread_part_reaches_the_person_and_the_model(admin, agent, model, folder):
    attachment = admin.attach(folder({"offer.eml": mail_with_damaged("terms.pdf")}) / "offer.eml")
    [warning] = attachment.warnings
    assert "terms.pdf" in warning
    assert notices(story_of(admin, agent, attachments=[attachment.id])) == ["attachment_incomplete"]
    assert "Warning about this file" in model.calls[0].text
    assert "terms.pdf" in model.calls[0].text
