import pytest

from citewell.v1.collections_pb2 import Collection
from citewell.v1.documents_pb2 import BatchUploadDocumentsRequest, FetchDocumentRequest, UploadDocumentRequest
from citewell.v1.groups_pb2 import Group
from citewell.v1.nodes_pb2 import Node
from citewell.v1.tables_pb2 import Subquery
from citewell.v1.users_pb2 import User
from citewell_common.rpc.validation import problems_with

WITH_METADATA = UploadDocumentRequest, BatchUploadDocumentsRequest, FetchDocumentRequest


@pytest.mark.parametrize(
    ("kind", "field", "most"),
    [
        (Collection, "name", 63),
        (Node, "id", 63),
        (Subquery, "name", 63),
        (Group, "name", 256),
        (User, "name", 256),
        *((kind, "metadata", 100) for kind in WITH_METADATA),
    ],
)
def test_a_name_is_counted_in_characters(kind, field, most):
    def problems(name):
        message = kind(**{field: {name: ""} if field == "metadata" else name})
        return [problem for problem in problems_with(message) if problem.startswith(field)]

    assert problems("文") == problems("文" * most) == []
    assert str(most) in problems("文" * (most + 1))[0]
    assert problems("")
    assert problems("a\n")
