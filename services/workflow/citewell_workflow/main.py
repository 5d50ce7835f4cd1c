from citewell.v1 import approvals_pb2, runs_pb2
from citewell_common.audit import relay_audit
from citewell_common.database.connection import open_database
from citewell_common.events import LiveEvents
from citewell_common.identity import Identity
from citewell_common.internal.v1 import events_pb2
from citewell_common.rpc.client import connect
from citewell_common.rpc.server import handlers_of, serve
from citewell_common.rpc.stubs import CallStub, StepStub
from citewell_common.service import Service, run_service
from citewell_common.temporal import connect_temporal, start_worker
from citewell_workflow.driving.activities import Activities
from citewell_workflow.driving.launcher import Launcher
from citewell_workflow.driving.loop import DriveRun
from citewell_workflow.journal.store import Journal
from citewell_workflow.runs.approvals import Approvals
from citewell_workflow.runs.rpc import RunService
from citewell_workflow.runs.starting import Starter
from citewell_workflow.settings import WorkflowSettings
from citewell_workflow.steps.agent import AgentKind
from citewell_workflow.steps.kinds import Flow
from citewell_workflow.steps.model import ModelKind
from citewell_workflow.steps.tool import ToolKind


async def start(service: Service, settings: WorkflowSettings) -> None:
    identity = Identity(service, settings)
    agent_channel = connect(service, "agent", settings.agent_address)
    agent = StepStub(agent_channel)
    database = await open_database(service, settings)
    relay_audit(service, database, identity.record_audit)
    live = await LiveEvents.connect(service, settings)
    temporal = await connect_temporal(settings)

    journal, flow = Journal(database, live), Flow()
    flow.kinds = {
        "agent": AgentKind(flow),
        "model": ModelKind(flow, agent),
        "tool": ToolKind(flow, CallStub(agent_channel)),
    }
    activities = Activities(database, journal, live, identity, flow, settings.concurrent_steps)
    service.every(0.5, activities.stop_cancelled)
    await start_worker(
        service,
        temporal,
        [DriveRun],
        [activities.attempt_step, activities.give_up],
        settings.concurrent_steps,
    )
    launcher = Launcher(database, temporal, service.name)
    service.every(10, launcher.launch_forgotten)

    approvals = Approvals(database, journal, flow, launcher)
    starter = Starter(database, journal, flow, activities, launcher, approvals, agent)
    runs = RunService(database, journal, flow, starter, approvals, agent)
    await serve(
        service,
        settings,
        identity.admit,
        handlers_of(runs_pb2, runs, leave_out=["StreamRunEvents"]),  # the gateway builds it on ReadEvents
        handlers_of(approvals_pb2, approvals),
        handlers_of(events_pb2, runs),
    )


def main() -> None:
    run_service("workflow", WorkflowSettings, start)
