from citewell.v1 import runs_pb2
from citewell_common.database.connection import open_database
from citewell_common.events import LiveEvents
from citewell_common.identity import Identity
from citewell_common.internal.v1 import events_pb2
from citewell_common.rpc.client import connect
from citewell_common.rpc.server import handlers_of, serve
from citewell_common.service import Service, run_service
from citewell_common.temporal import connect_temporal, start_worker
from citewell_workflow.driving.attempts import Attempts
from citewell_workflow.driving.launcher import Launcher
from citewell_workflow.driving.loop import DriveAgent
from citewell_workflow.driving.steps import Steps
from citewell_workflow.runs.log import RunLog
from citewell_workflow.runs.rpc import RunService
from citewell_workflow.settings import WorkflowSettings


async def start(service: Service, settings: WorkflowSettings) -> None:
    identity = Identity(service, settings)
    agent = connect(service, "agent", settings.agent_address)
    database = await open_database(service, settings)
    live = await LiveEvents.connect(service, settings)
    temporal = await connect_temporal(settings)

    log = RunLog(database, live)
    steps = Steps(database, log, Attempts(log, live, identity, agent), settings.concurrent_steps)
    service.every(0.5, steps.stop_cancelled)
    await start_worker(
        service, temporal, [DriveAgent], [steps.take_step, steps.give_up], at_once=settings.concurrent_steps
    )
    launcher = Launcher(database, temporal, service.name, steps)
    service.every(10, launcher.launch_forgotten)

    runs = RunService(database, log, launcher, agent)
    public = handlers_of(runs_pb2, runs, leave_out="StreamRunEvents")  # the gateway builds it on ReadEvents
    await serve(service, settings, identity.admit, public, handlers_of(events_pb2, runs))


def main() -> None:
    run_service("workflow", WorkflowSettings, start)
