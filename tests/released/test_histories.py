"""Work in flight must survive an upgrade, so each history that was ever recorded must replay."""

from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from citewell_retrieval.connectors.workflow import SyncConnector
from citewell_retrieval.ingestion.workflow import ProcessQueue
from citewell_workflow.features.cleanup.wiring import CLEANUP_WORKFLOWS
from citewell_workflow.orchestration.evaluation_workflow import RunEvaluation
from citewell_workflow.orchestration.fire_schedule import FireSchedule
from citewell_workflow.orchestration.notification_workflow import SendNotification
from citewell_workflow.orchestration.run_workflow import ExecuteRun

RECORDED = Path(__file__).with_name("histories")
WORKFLOWS = [
    *CLEANUP_WORKFLOWS,
    ExecuteRun,
    FireSchedule,
    ProcessQueue,
    RunEvaluation,
    SendNotification,
    SyncConnector,
]


@pytest.mark.parametrize("recording", sorted(path.stem for path in RECORDED.iterdir()))
async def test_a_recorded_history_replays(recording):
    history = WorkflowHistory.from_json(recording, (RECORDED / f"{recording}.json").read_text())
    sandbox = SandboxedWorkflowRunner(
        restrictions=SandboxRestrictions.default.with_passthrough_modules(
            "citewell", "citewell_common", "citewell_workflow.engine"
        )
    )
    replayer = Replayer(workflows=WORKFLOWS, workflow_runner=sandbox)
    assert (await replayer.replay_workflow(history)).replay_failure is None
