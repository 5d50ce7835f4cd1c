from citewell.v1 import audit_pb2, keys_pb2
from citewell_common.audit import relay_audit
from citewell_common.auth.tokens import TokenVerifier
from citewell_common.database.connection import open_database
from citewell_common.internal.v1 import identity_pb2
from citewell_common.rpc.server import handlers_of, serve
from citewell_common.service import Service, run_service
from citewell_identity.accounts.stores import Groups, ServiceAccounts, Users
from citewell_identity.accounts.subjects import Subjects
from citewell_identity.audit_log import AuditLog
from citewell_identity.internal import Doorkeeper, IdentityService
from citewell_identity.keys.rpc import KeyService
from citewell_identity.models import Models
from citewell_identity.rotation import reseal
from citewell_identity.service_secrets import ServiceSecrets
from citewell_identity.settings import IdentitySettings
from citewell_identity.signing import Signer
from citewell_identity.vault import Vault
from citewell_identity.workspaces import bootstrap


async def start(service: Service, settings: IdentitySettings) -> None:
    database = await open_database(service, settings)
    other_keys = [key.get_secret_value() for key in settings.other_master_keys]
    vault = Vault(settings.master_key.get_secret_value(), other_keys)
    await reseal(database, vault)
    signer = await Signer.load(database, vault)
    for workspace, key in settings.bootstrap_keys.items():
        await bootstrap(database, workspace, key.get_secret_value())
    subjects = Subjects(database)
    models = Models(database, subjects, vault)
    audit_log = AuditLog(database)
    relay_audit(service, database, audit_log.record)
    secrets = ServiceSecrets(database, vault)
    service.every(600, secrets.delete_expired)
    await serve(
        service,
        settings,
        Doorkeeper(TokenVerifier(signer.jwks), settings.service_keys).admit,
        Groups(database, subjects).handlers(),
        Users(database, subjects).handlers(),
        ServiceAccounts(database, subjects).handlers(),
        models.handlers(),
        handlers_of(keys_pb2, KeyService(database, subjects)),
        handlers_of(audit_pb2, audit_log),
        handlers_of(identity_pb2, IdentityService(database, signer, subjects, models, audit_log, secrets)),
    )


def main() -> None:
    run_service("identity", IdentitySettings, start)
