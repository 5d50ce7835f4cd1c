"""Puts together the workflows that delete data, their activities, and the checks that start them."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

import grpc
from temporalio.client import Client

from citewell_common.database.connection import Database
from citewell_common.reconciler import Reconciler
from citewell_common.row_workflows import RowWorkflows
from citewell_common.rpc.stubs import CleanupStub, SandboxStub, SnapshotStub
from citewell_workflow.features.cleanup.copies import CopyDeleter
from citewell_workflow.features.cleanup.erasure import Eraser
from citewell_workflow.features.cleanup.expiry import Expirer
from citewell_workflow.features.cleanup.purging import RunPurger
from citewell_workflow.features.cleanup.queue import CleanupQueue
from citewell_workflow.features.cleanup.redaction import WORKSPACES_TO_REDACT, BatchRedactor
from citewell_workflow.features.cleanup.schedules import SystemSchedule
from citewell_workflow.features.runs.cancelling import Canceller
from citewell_workflow.features.triggers.store import Triggers
from citewell_workflow.journal.redaction.redactor import Redactor
from citewell_workflow.journal.seals import Seals
from citewell_workflow.orchestration.delete_copies import DeleteCopies
from citewell_workflow.orchestration.erase_account import EraseAccount
from citewell_workflow.orchestration.expiry import ApplyRetention, ExpireInIdentity

CLEANUP_WORKFLOWS = (EraseAccount, DeleteCopies, ApplyRetention, ExpireInIdentity)

_RETENTION_INTERVAL = timedelta(seconds=20)  # what has expired is to be gone within a minute
_IDENTITY_INTERVAL = timedelta(minutes=10)  # an expired secret or session is refused even while it is stored


def build_cleanup_activities(
    database: Database,
    queue: CleanupQueue,
    *,
    agent: grpc.aio.Channel,
    retrieval: grpc.aio.Channel,
    broker: SandboxStub,
    canceller: Canceller,
    triggers: Sequence[Triggers[Any]],
    redactor: Redactor,
    seals: Seals,
) -> list[Callable[..., Any]]:
    purger = RunPurger(database, broker)
    eraser = Eraser(database, queue, purger, canceller, triggers, CleanupStub(retrieval), CleanupStub(agent))
    expirer = Expirer(database, queue, purger, CleanupStub(agent))
    return [
        eraser.stop_runs_of_account,
        eraser.erase_in_workflow,
        eraser.erase_in_retrieval,
        eraser.erase_in_agent,
        eraser.finish_erasure,
        CopyDeleter(database, queue, purger, broker, SnapshotStub(agent)).delete_copies,
        BatchRedactor(database, redactor, seals).redact_runs,
        expirer.apply_retention,
        expirer.expire_in_identity,
    ]


def reconcile_cleanup(reconciler: Reconciler, queue: CleanupQueue, temporal: Client, task_queue: str) -> None:
    erasures = RowWorkflows(temporal, EraseAccount, "erasure", task_queue)
    deletions = RowWorkflows(temporal, DeleteCopies, "copies", task_queue)
    retention = SystemSchedule(temporal, "retention", ApplyRetention, _RETENTION_INTERVAL, task_queue)
    expiry = SystemSchedule(temporal, "identity-expiry", ExpireInIdentity, _IDENTITY_INTERVAL, task_queue)

    async def start_pending() -> None:
        pending = await queue.pending()
        await erasures.start_missing(list(map(UUID, pending.account_ids)))
        await deletions.start_missing(list(map(UUID, pending.workspace_ids)))

    async def schedule_retention() -> None:
        await retention.ensure(paused=not await queue.retention_policies())

    reconciler.add("start erasures and deletions", start_pending)
    reconciler.keep_running(deletions, WORKSPACES_TO_REDACT)
    reconciler.add("schedule retention", schedule_retention, seconds=10)
    reconciler.add("schedule identity's expiry", expiry.ensure, seconds=60)
