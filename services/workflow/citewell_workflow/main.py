from functools import partial

from sqlalchemy import select

from citewell.v1 import (
    approvals_pb2,
    archive_pb2,
    artifacts_pb2,
    conversations_pb2,
    evaluations_pb2,
    exports_pb2,
    grants_pb2,
    reruns_pb2,
    runs_pb2,
    test_sets_pb2,
    versions_pb2,
    workflows_pb2,
)
from citewell_common.clock import Clock
from citewell_common.database.connection import open_database
from citewell_common.egress import EgressPolicy
from citewell_common.events import LiveEvents
from citewell_common.identity import Identity
from citewell_common.internal.v1 import catalog_pb2, events_pb2, hooks_pb2
from citewell_common.outbox import relay_outbox
from citewell_common.queues import report_queues
from citewell_common.reconciler import Reconciler
from citewell_common.resources.dependents import dependents_handlers
from citewell_common.row_workflows import RowWorkflows
from citewell_common.rpc.server import handlers_of, serve
from citewell_common.rpc.stubs import (
    AgentStub,
    AttachmentStub,
    CallStub,
    ConversationStub,
    DataStub,
    SandboxStub,
    StepStub,
)
from citewell_common.service import Service, once_available, run_service
from citewell_common.temporal import connect_temporal, start_worker
from citewell_common.web import Web
from citewell_workflow import tables
from citewell_workflow.engine.core.flow import Flow
from citewell_workflow.engine.core.outages import Outages
from citewell_workflow.engine.core.references import References
from citewell_workflow.engine.steps.agent import AgentKind
from citewell_workflow.engine.steps.code import CodeKind
from citewell_workflow.engine.steps.graph import GraphKind
from citewell_workflow.engine.steps.model import ModelKind
from citewell_workflow.engine.steps.node import NodeKind
from citewell_workflow.engine.steps.tool import ToolKind
from citewell_workflow.engine.visits.visit import Peers
from citewell_workflow.features.cleanup.queue import CleanupQueue
from citewell_workflow.features.cleanup.wiring import (
    CLEANUP_WORKFLOWS,
    build_cleanup_activities,
    reconcile_cleanup,
)
from citewell_workflow.features.evaluations.rpc import EvaluationService
from citewell_workflow.features.evaluations.test_sets import TestSets
from citewell_workflow.features.evaluations.trials import Trials
from citewell_workflow.features.exports.artifacts import ArtifactService
from citewell_workflow.features.exports.rpc import ExportService
from citewell_workflow.features.notifications.channels import Channels
from citewell_workflow.features.notifications.mail import Mailer
from citewell_workflow.features.notifications.sender import Sender
from citewell_workflow.features.planning.pinning import Pinning
from citewell_workflow.features.planning.planner import Planner
from citewell_workflow.features.planning.targets import Targets
from citewell_workflow.features.reruns.rpc import RerunService
from citewell_workflow.features.runs.approvals import Approvals
from citewell_workflow.features.runs.archive import Archive
from citewell_workflow.features.runs.attachments import RunAttachments
from citewell_workflow.features.runs.backlog import Backlog
from citewell_workflow.features.runs.cancelling import Canceller
from citewell_workflow.features.runs.deleting import RunDeleter
from citewell_workflow.features.runs.rpc import RunService
from citewell_workflow.features.runs.starting import Starter
from citewell_workflow.features.runs.stranded import StrandedRequests
from citewell_workflow.features.triggers.schedules import Schedules
from citewell_workflow.features.triggers.self_scheduling import SelfScheduling
from citewell_workflow.features.triggers.webhooks import Webhooks
from citewell_workflow.features.versions.catalog import Catalog
from citewell_workflow.features.versions.dependents import LiveDependents
from citewell_workflow.features.versions.grants import Grants
from citewell_workflow.features.versions.rpc import VersionService
from citewell_workflow.features.workflows.store import Workflows
from citewell_workflow.journal.programs import Programs
from citewell_workflow.journal.redaction.redactor import Redactor
from citewell_workflow.journal.seals import Seals
from citewell_workflow.journal.store import Journal
from citewell_workflow.metrics import QUEUES
from citewell_workflow.orchestration.evaluation_workflow import RunEvaluation
from citewell_workflow.orchestration.fire_schedule import FireSchedule
from citewell_workflow.orchestration.notification_workflow import NOTIFICATION_QUEUE, SendNotification
from citewell_workflow.orchestration.run_activities import RunActivities
from citewell_workflow.orchestration.run_driver import RunDriver
from citewell_workflow.orchestration.run_finishing import RunFinisher
from citewell_workflow.orchestration.run_workflow import RUN_QUEUE, ExecuteRun
from citewell_workflow.settings import WorkflowSettings

_SLOTS = 50  # for each worker but that of runs; its activities mostly wait for other systems
_CONVERSATION_SERVICE = conversations_pb2.DESCRIPTOR.services_by_name["ConversationService"]
_DELETE_CONVERSATION = _CONVERSATION_SERVICE.methods_by_name["DeleteConversation"]


async def start(service: Service, settings: WorkflowSettings) -> None:
    identity = Identity(service, settings)
    agent = identity.connect("agent", settings.agent_address)
    retrieval = identity.connect("retrieval", settings.retrieval_address)
    broker = SandboxStub(identity.connect("sandbox-broker", settings.sandbox_broker_address))
    database = await open_database(service, settings)
    relay_outbox(service, database, identity.deliver)
    live = await LiveEvents.connect(service, settings)
    temporal = await once_available(partial(connect_temporal, settings))
    web, can_mail = Web(EgressPolicy(settings.egress_allow)), bool(settings.smtp_url)
    service.on_stop(web.close)

    programs, targets = Programs(database), Targets(database, identity, StepStub(agent))
    pinning = Pinning(targets, programs, DataStub(retrieval))
    planner = Planner(pinning, programs, StepStub(agent), AttachmentStub(agent))
    peers = Peers(identity, StepStub(agent), CallStub(agent), web, programs, planner)
    owners = dict.fromkeys(("Agent", "Tool"), agent) | dict.fromkeys(
        ("Collection", "DataSource", "Metric"), retrieval
    )
    references = References(database, identity, owners, can_mail)
    run_workflows = RowWorkflows(temporal, ExecuteRun, "run", RUN_QUEUE)
    evaluation_workflows = RowWorkflows(temporal, RunEvaluation, "evaluation", service.name)
    notification_workflows = RowWorkflows(temporal, SendNotification, "notification", NOTIFICATION_QUEUE)
    journal = Journal(database, live, partial(notification_workflows.start_in_background, service))
    flow = Flow(Outages(settings.outage_seconds, settings.watched_outage_seconds))
    driver = RunDriver(service, database, journal, run_workflows)
    stranded = StrandedRequests(database, driver, flow, programs, identity)
    approvals = Approvals(database, driver, flow, identity, stranded)
    starter = Starter(database, driver, flow, Backlog(database, settings.queued_runs), approvals, planner)
    schedules = Schedules(
        database, identity, references, starter, Clock(temporal, service.name, FireSchedule.run)
    )
    flow.kinds = {
        "agent": AgentKind(flow),
        "model": ModelKind(flow, peers.agent),
        "tool": ToolKind(flow, peers.calls, references, {"schedule": SelfScheduling(schedules, can_mail)}),
        "graph": GraphKind(flow, peers),
        "node": NodeKind(flow, peers),
        "code": CodeKind(flow, broker, planner.attachments),
    }
    reconciler = Reconciler(database)
    reconciler.add("restore schedules", schedules.restore_lost, seconds=600)
    reconciler.retire(temporal, "DriveRun")
    reconciler.add("resend lost signals", driver.resend_lost_signals)
    reconciler.add("find stranded requests", stranded.check_next_page)
    reconciler.keep_running(run_workflows, select(tables.runs.c.id).where(tables.NEEDS_WORKFLOW))
    reconciler.keep_running(evaluation_workflows, select(tables.evaluations.c.id).where(tables.IS_UNFINISHED))
    reconciler.keep_running(notification_workflows, select(tables.notifications.c.id))
    report_queues(reconciler, database, **QUEUES)

    channels = Channels(database, identity, can_mail=can_mail)
    mailer = Mailer(settings.smtp_url.get_secret_value(), settings.smtp_from) if can_mail else None
    sender = Sender(database, identity, channels, web, mailer)

    seals = Seals(database, identity)
    redactor = Redactor(database, programs)
    canceller = Canceller(driver, flow)
    attachments = RunAttachments(database, programs, planner.attachments)
    deleter = RunDeleter(database, canceller, seals, attachments, ConversationStub(agent))
    runs = RunService(database, live, flow, starter, canceller, deleter, approvals, peers.agent, identity)

    workflows = Workflows(database, identity, references)
    test_sets = TestSets(targets, DataStub(retrieval), runs)
    trials = Trials(database, runs)
    start_evaluation = partial(evaluation_workflows.start_in_background, service)
    webhooks = Webhooks(database, identity, references, starter, settings.public_url)
    live_dependents = LiveDependents(targets, programs, workflows)
    cleanup_queue = CleanupQueue(identity)
    cleanup_work = build_cleanup_activities(
        database,
        cleanup_queue,
        agent=agent,
        retrieval=retrieval,
        broker=broker,
        canceller=canceller,
        triggers=[schedules, webhooks],
        redactor=redactor,
        seals=seals,
    )
    reconcile_cleanup(reconciler, cleanup_queue, temporal, service.name)
    steps = RunActivities(database, journal, live, identity, flow)
    finisher = RunFinisher(database, redactor, seals, broker, evaluation_workflows)
    await start_worker(
        service,
        temporal,
        [ExecuteRun],
        [
            steps.attempt_step,
            steps.give_up,
            steps.read_journal,
            steps.cancel_run,
            finisher.close_sessions,
            finisher.finish_run,
        ],
        settings.concurrent_steps,
        RUN_QUEUE,
    )
    await start_worker(
        service, temporal, [SendNotification], [sender.try_to_send], _SLOTS, NOTIFICATION_QUEUE
    )
    await start_worker(
        service,
        temporal,
        [FireSchedule, RunEvaluation, *CLEANUP_WORKFLOWS],
        [schedules.fire_schedule, trials.advance_evaluation, *cleanup_work],
        _SLOTS,
    )
    reconciler.start(service)
    await serve(
        service,
        identity.admit,
        *(store.handlers() for store in (channels, schedules, webhooks)),
        dependents_handlers(
            database,
            identity,
            workflows,
            test_sets,
            channels,
            schedules,
            webhooks,
            finders=[live_dependents.find],
        ),
        handlers_of(workflows_pb2, workflows, standard=workflows.handlers()),
        handlers_of(test_sets_pb2, test_sets, standard=test_sets.handlers()),
        handlers_of(versions_pb2, VersionService(database, targets, pinning)),
        handlers_of(evaluations_pb2, EvaluationService(database, pinning, test_sets, runs, start_evaluation)),
        handlers_of(grants_pb2, Grants(database, pinning, workflows, AgentStub(agent))),
        handlers_of(catalog_pb2, Catalog(pinning, workflows, AgentStub(agent))),
        handlers_of(archive_pb2, Archive(database)),
        handlers_of(runs_pb2, runs, leave_out=["StreamRunEvents"]),  # the gateway builds it on ReadEvents
        {_DELETE_CONVERSATION: deleter.delete_conversation},
        handlers_of(reruns_pb2, RerunService(database, programs, references, starter, runs, workflows)),
        handlers_of(approvals_pb2, approvals),
        handlers_of(artifacts_pb2, ArtifactService(database, broker)),
        handlers_of(exports_pb2, ExportService(runs, seals)),
        handlers_of(events_pb2, runs),
        handlers_of(hooks_pb2, webhooks),
    )


def main() -> None:
    run_service("workflow", WorkflowSettings, start)
