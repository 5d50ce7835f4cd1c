"""Reads and edits a document's passages through the API."""

from dataclasses import dataclass

from google.protobuf.field_mask_pb2 import FieldMask

from citewell import Client
from citewell.codec import to_json
from citewell.v1 import documents_pb2, passages_pb2, tables_pb2


@dataclass
class File:
    """One document, as one account sees it."""

    client: Client
    collection: str
    path: str

    @property
    def place(self):
        return {"collection": self.collection, "path": self.path}

    def listing(self):
        return self.client.passages.ListPassages(passages_pb2.ListPassagesRequest(**self.place))

    def passage(self, words):
        [found] = [each for each in self.listing().passages if words in each.text]
        return found

    def edit(self, passage, **fields):
        request = passages_pb2.UpdatePassageRequest(
            collection=self.collection,
            passage=passages_pb2.Passage(id=passage.id, **fields),
            update_mask=FieldMask(paths=list(fields)),
        )
        return self.client.passages.UpdatePassage(request)

    def hide(self, words):
        return self.edit(self.passage(words), disabled=True)

    def reword(self, old, new):
        passage = self.passage(old)
        return self.edit(passage, text=passage.text.replace(old, new))

    def text(self):
        return self.client.documents.GetDocumentText(documents_pb2.GetDocumentTextRequest(**self.place)).text

    def download(self):
        pieces = self.client.documents.DownloadDocument(documents_pb2.DownloadDocumentRequest(**self.place))
        return b"".join(piece.content for piece in pieces)

    def document(self):
        return self.client.documents.GetDocument(documents_pb2.GetDocumentRequest(**self.place))

    def warnings(self):
        return list(self.document().warnings)

    def locate(self, cited):
        request = passages_pb2.LocatePassageRequest(**self.place, text=cited.text, page=cited.page)
        return self.client.passages.LocatePassage(request)

    def everything_found(self):
        searches = (
            self.client.search(self.collection, "walrus soup", mode=mode) for mode in ("keyword", "vector")
        )
        return " ".join(hit.text for found in searches for hit in found.hits)

    def query(self, sql):
        query = tables_pb2.Query(sql=sql, collections=[self.collection])
        return to_json(self.client.tables.QueryTables(tables_pb2.QueryTablesRequest(query=query)))

    def tables(self):
        return self.client.tables.DescribeTables(
            tables_pb2.DescribeTablesRequest(collections=[self.collection])
        )
