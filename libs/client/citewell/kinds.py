"""The kinds of resource. Each has the same five RPCs, so one piece of code serves them all."""

from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from citewell.errors import InvalidArgument
from citewell.fields import snake_case
from citewell.v1.agents_pb2 import Agent
from citewell.v1.channels_pb2 import Channel
from citewell.v1.collections_pb2 import Collection
from citewell.v1.connectors_pb2 import Connector
from citewell.v1.data_sources_pb2 import DataSource
from citewell.v1.groups_pb2 import Group
from citewell.v1.identity_providers_pb2 import IdentityProvider
from citewell.v1.metrics_pb2 import Metric
from citewell.v1.models_pb2 import Model
from citewell.v1.quotas_pb2 import Quota
from citewell.v1.schedules_pb2 import Schedule
from citewell.v1.service_accounts_pb2 import ServiceAccount
from citewell.v1.test_sets_pb2 import TestSet
from citewell.v1.tools_pb2 import Tool
from citewell.v1.users_pb2 import User
from citewell.v1.webhooks_pb2 import Webhook
from citewell.v1.workflows_pb2 import Workflow


@dataclass(frozen=True)
class Kind:
    message: type[Any]

    @property
    def name(self) -> str:
        return self.message.__name__

    @property
    def singular(self) -> str:
        return snake_case(self.name)

    @property
    def plural(self) -> str:
        return f"{self.singular}s"

    @property
    def label(self) -> str:
        return self.singular.replace("_", " ")

    @property
    def is_open_by_default(self) -> bool:
        """Whether a resource that leaves out `readers` is open to everyone, and not private."""
        return self.message is Model

    def method(self, verb: str) -> MethodDescriptor:
        service = self.message.DESCRIPTOR.file.services_by_name[f"{self.name}Service"]
        method: MethodDescriptor = service.methods_by_name[verb + self.name + ("s" if verb == "List" else "")]
        return method


# Saving a resource checks its references to the kinds before it, so this is the order to apply them in.
KINDS = [
    Kind(message)
    for message in (
        Group,
        User,
        ServiceAccount,
        IdentityProvider,
        Quota,
        Model,
        Collection,
        Connector,
        DataSource,
        Metric,
        Tool,
        Agent,
        Channel,
        Workflow,
        TestSet,
        Schedule,
        Webhook,
    )
]


def kind_of(resource: Message) -> Kind:
    return Kind(type(resource))


def kind_named(name: str) -> Kind:
    """Takes any usual spelling: `ServiceAccount`, `service-accounts`, `service_account`."""
    plain = "".join(filter(str.isalpha, name)).lower().removesuffix("s")
    for kind in KINDS:
        if kind.name.lower() == plain:
            return kind
    raise InvalidArgument(f"unknown kind {name!r}; use one of {', '.join(kind.name for kind in KINDS)}")
