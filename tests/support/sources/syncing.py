"""Short ways to sync a connector, and to see what came of it."""

from contextlib import suppress
from dataclasses import dataclass

from citewell import Client
from citewell.codec import from_json, to_json
from citewell.errors import Unavailable
from citewell.v1.collections_pb2 import Collection
from citewell.v1.connectors_pb2 import SYNC_STATUS_RUNNING, Connector, SyncConnectorRequest
from citewell.v1.documents_pb2 import ListDocumentsRequest
from tests.support.waiting import eventually


@dataclass
class Synced:
    """A connector and its collection, which have the same name."""

    client: Client
    name: str

    def apply(self, **fields):
        self.client.apply(Collection(name=self.name, readers=["everyone"]))
        self.client.apply(from_json(Connector, {"name": self.name, "collection": self.name, **fields}))

    def set_up(self, **fields):
        self.apply(**fields)
        return self.settled()

    def again(self):
        self.client.connectors.SyncConnector(SyncConnectorRequest(name=self.name))
        return self.settled()

    def settled(self):
        """The last sync, once its documents are searchable."""

        def result():
            with suppress(Unavailable):
                now = self.client.get(Connector, self.name)
                is_busy = now.sync_queued or now.last_sync.status == SYNC_STATUS_RUNNING or now.backlog
                return not is_busy and to_json(now.last_sync)

        return eventually(result, 120)

    def paths(self, client=None):
        client = client or self.client
        listed = client.items(client.documents.ListDocuments, ListDocumentsRequest(collection=self.name))
        return {document.path.removeprefix(f"{self.name}/") for document in listed}

    def modified(self):
        """When each document was modified, by its path."""
        listed = self.client.items(
            self.client.documents.ListDocuments, ListDocumentsRequest(collection=self.name)
        )
        return {each.path.removeprefix(f"{self.name}/"): each.modified_time.ToJsonString() for each in listed}

    def found(self, word, client=None):
        hits = (client or self.client).search(self.name, word, mode="keyword").hits
        return {hit.document.removeprefix(f"{self.name}/") for hit in hits}


def changes(sync):
    return sync["error"], sync["added"], sync["updated"], sync["removed"]
