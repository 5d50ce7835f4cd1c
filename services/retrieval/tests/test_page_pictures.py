"""A page is drawn for those who may download its file, and a hit's boxes lie on its words there."""

import pytest

from citewell.errors import FailedPrecondition, NotFound, PermissionDenied
from citewell.v1.collections_pb2 import Collection
from citewell.v1.documents_pb2 import DownloadPagePictureRequest
from citewell.v1.passages_pb2 import ListPassagesRequest, Passage, UpdatePassageRequest
from tests.support.paged_files import ink_in, typed_pdf


def page_picture(client, collection, path, page):
    request = DownloadPagePictureRequest(collection=collection, path=path, page=page)
    return b"".join(piece.content for piece in client.documents.DownloadPagePicture(request))


def test_a_hit_has_its_position_and_boxes_on_the_drawn_page(admin, name, folder):
    admin.add(name, folder({"hr/leave.pdf": typed_pdf()}))
    hit = admin.search(name, "paid vacation").hits[0]
    [box] = hit.boxes
    assert (hit.page, hit.position) == (2, 1)
    words = ink_in(page_picture(admin, name, "hr/leave.pdf", 2))
    assert [box.left, box.top, box.right, box.bottom] == pytest.approx(words, abs=0.015)


def test_what_has_no_such_page_is_refused_with_the_reason(admin, name, folder):
    admin.add(name, folder({"leave.pdf": typed_pdf(), "note.txt": "Soup is at noon."}))
    with pytest.raises(FailedPrecondition, match="its last page is 2"):
        page_picture(admin, name, "leave.pdf", 3)
    with pytest.raises(FailedPrecondition, match="not a PDF or a picture"):
        page_picture(admin, name, "note.txt", 1)


def test_a_page_is_drawn_only_for_those_who_may_download_the_file(admin, account, outsider, name, folder):
    admin.apply(Collection(name=name, readers=["everyone"]))
    admin.add(name, folder({"leave.pdf": typed_pdf()}))
    reader = account().client
    assert page_picture(reader, name, "leave.pdf", 1).startswith(b"\xff\xd8")
    with pytest.raises(NotFound):
        page_picture(outsider, name, "leave.pdf", 1)

    first, _ = admin.passages.ListPassages(ListPassagesRequest(collection=name, path="leave.pdf")).passages
    admin.passages.UpdatePassage(
        UpdatePassageRequest(collection=name, passage=Passage(id=first.id, disabled=True))
    )
    with pytest.raises(PermissionDenied, match="hidden or reworded"):
        page_picture(reader, name, "leave.pdf", 1)
