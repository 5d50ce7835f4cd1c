"""A sync says when it has brought documents that could be read only in part."""

from tests.support.paged_files import mail_with_damaged
from tests.support.sources.website import TYPES, page


def test_the_command_counts_the_documents_with_warnings(stack, site, synced, monkeypatch):
    monkeypatch.setitem(TYPES, "eml", "message/rfc822")
    site.pages |= {
        "/docs/b": page("Bananas", "offer.eml"),
        "/docs/offer.eml": mail_with_damaged("terms.pdf").decode(),
    }
    synced.apply(**site.source, paused=True)
    assert "Warnings on 1 document." in stack.run("sync", synced.name).stderr
