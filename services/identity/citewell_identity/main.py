from functools import partial

from citewell.v1 import (
    audit_pb2,
    erasures_pb2,
    keys_pb2,
    seals_pb2,
    sessions_pb2,
    subjects_pb2,
    usage_pb2,
    workspaces_pb2,
)
from citewell_common.auth.tokens import TokenVerifier
from citewell_common.database.connection import open_database
from citewell_common.internal.v1 import cleanup_queue_pb2, identity_pb2, scim_pb2, sign_in_pb2
from citewell_common.outbox import relay_outbox
from citewell_common.resources.dependents import dependents_handlers
from citewell_common.rpc.server import handlers_of, serve
from citewell_common.service import Service, run_service
from citewell_identity.accounts.callers import Tokens
from citewell_identity.accounts.stores import Groups, ServiceAccounts, Users
from citewell_identity.accounts.subjects import Subjects
from citewell_identity.audit.rpc import AuditService
from citewell_identity.cleanup_queue import CleanupQueue
from citewell_identity.erasures import Erasures
from citewell_identity.internal import Doorkeeper, IdentityService
from citewell_identity.keys.dependents import find_keys
from citewell_identity.keys.rpc import KeyService
from citewell_identity.limits.quotas import Quotas
from citewell_identity.limits.usage import UsageService
from citewell_identity.models import Models
from citewell_identity.rotation import reseal
from citewell_identity.scim.rpc import ScimService
from citewell_identity.seals import Sealer
from citewell_identity.service_secrets import ServiceSecrets
from citewell_identity.settings import IdentitySettings
from citewell_identity.sign_in.providers import IdentityProviders
from citewell_identity.sign_in.rpc import SignInService
from citewell_identity.sign_in.sessions import SessionService
from citewell_identity.signing import Signer, signing_key
from citewell_identity.vault import Vault
from citewell_identity.workspaces.bootstrap import bootstrap
from citewell_identity.workspaces.rpc import WorkspaceService


async def start(service: Service, settings: IdentitySettings) -> None:
    database = await open_database(service, settings)
    other_keys = [key.get_secret_value() for key in settings.other_master_keys]
    vault = Vault(settings.master_key.get_secret_value(), other_keys)
    await reseal(database, vault)
    signer = Signer(await signing_key(database, vault, "tokens"))
    sealer = Sealer(await signing_key(database, vault, "seals"))
    for workspace, key in settings.bootstrap_keys.items():
        await bootstrap(database, workspace, key.get_secret_value())

    subjects, secrets = Subjects(database), ServiceSecrets(database, vault)
    users, groups = Users(database, subjects), Groups(database, subjects)
    models = Models(database, subjects, vault)
    providers = IdentityProviders(database, subjects, vault, settings.public_url)
    sessions, usage = (
        SessionService(database, users, subjects, settings.public_url),
        UsageService(database, subjects),
    )
    erasures = Erasures(database, subjects, users)
    internal = IdentityService(database, Tokens(database, signer), subjects, models, secrets, sealer)
    relay_outbox(service, database, lambda request: internal.deliver(service.name, request))
    expiry_jobs = secrets.delete_expired, sessions.delete_expired, usage.forget_old_receipts

    quotas = Quotas(database, subjects)
    stores = users, groups, ServiceAccounts(database, subjects), models, providers, quotas
    await serve(
        service,
        Doorkeeper(TokenVerifier(signer.jwks), settings.service_keys).admit,
        *(store.handlers() for store in stores),
        dependents_handlers(database, subjects, models, quotas, finders=[partial(find_keys, database)]),
        handlers_of(audit_pb2, AuditService(database)),
        handlers_of(erasures_pb2, erasures),
        handlers_of(keys_pb2, KeyService(database, subjects)),
        handlers_of(seals_pb2, sealer),
        handlers_of(sessions_pb2, sessions),
        handlers_of(subjects_pb2, subjects),
        handlers_of(usage_pb2, usage),
        handlers_of(workspaces_pb2, WorkspaceService(database)),
        handlers_of(identity_pb2, internal),
        handlers_of(cleanup_queue_pb2, CleanupQueue(database, signer, expiry_jobs)),
        handlers_of(scim_pb2, ScimService(database, {"User": users, "Group": groups}, settings.public_url)),
        handlers_of(sign_in_pb2, SignInService(database, providers, vault)),
    )


def main() -> None:
    run_service("identity", IdentitySettings, start)
