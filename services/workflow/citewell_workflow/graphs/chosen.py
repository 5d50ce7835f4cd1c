"""The version or draft of an agent or workflow that has been chosen to run."""

from dataclasses import dataclass
from typing import Self

from citewell.v1.levels_pb2 import LEVEL_GOVERNED
from citewell.values import packed
from citewell_common.internal.v1.journal_pb2 import Child
from citewell_common.internal.v1.release_pb2 import Release
from citewell_common.internal.v1.steps_pb2 import WorkflowOffer
from citewell_workflow.graphs.fields import schema_of
from citewell_workflow.graphs.plan import Plan


@dataclass(frozen=True)
class Chosen:
    plan: Plan
    release: Release | None = None  # none for a draft

    @classmethod
    def pinned_by(cls, parent: Plan, key: str) -> Self:
        release = parent.program.children[key].release
        return cls(parent.children[key], release if release.version else None)

    @property
    def is_governed(self) -> bool:
        return self.release is not None and self.release.level == LEVEL_GOVERNED

    @property
    def version(self) -> int:
        return self.release.version if self.release else 0

    @property
    def as_child(self) -> Child:
        return Child(program_id=self.plan.id, release=self.release)

    def has_other_mode_than(self, mode: int) -> bool:
        return mode not in (0, self.plan.program.agent.agent.mode)

    def fill_in(self, offer: WorkflowOffer) -> None:
        offer.program_id, offer.description = self.plan.id, self.plan.workflow.description
        offer.release.CopyFrom(self.release or Release())
        offer.parameters.CopyFrom(packed(schema_of(self.plan.inputs)))
