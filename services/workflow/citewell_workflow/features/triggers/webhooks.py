"""Webhooks as resources, and the requests that are posted to them."""

from uuid import UUID

from sqlalchemy.ext.asyncio import AsyncConnection
from standardwebhooks import WebhookVerificationError

from citewell.errors import FailedPrecondition, InvalidArgument, Unauthenticated
from citewell.kinds import Kind
from citewell.v1.runs_pb2 import CreateRunRequest
from citewell.v1.webhooks_pb2 import Webhook
from citewell.values import packed, parsed
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found, parse_id
from citewell_common.identity import Identity
from citewell_common.internal.v1.hooks_pb2 import ReceiveHookRequest, ReceiveHookResponse
from citewell_workflow.engine.core.references import References
from citewell_workflow.features.notifications.signing import SigningSecrets
from citewell_workflow.features.runs.starting import Starter
from citewell_workflow.features.triggers.store import Triggers
from citewell_workflow.formulas.expressions import expression
from citewell_workflow.formulas.formula import FormulaError
from citewell_workflow.formulas.templates import template
from citewell_workflow.graphs.texts import texts_in
from citewell_workflow.journal.state import encoded


class Webhooks(Triggers[Webhook]):
    kind = Kind(Webhook)

    def __init__(
        self,
        database: Database,
        identity: Identity,
        references: References,
        starter: Starter,
        public_url: str,
    ) -> None:
        super().__init__(database, identity, references, starter)
        self._secrets = SigningSecrets(identity)
        self._public_url = public_url

    async def prepare(self, caller: Caller, resource: Webhook, before: Webhook | None) -> None:
        await super().prepare(caller, resource, before)
        self._secrets.check(resource.secret, is_stored=bool(before))
        for text in texts_in(resource):
            try:
                text.formula()
            except FormulaError as error:
                raise InvalidArgument(f"{text.path}: {error}") from None

    async def saved(self, transaction: AsyncConnection, caller: Caller, row: Row, resource: Webhook) -> None:
        await super().saved(transaction, caller, row, resource)
        await self._secrets.keep(row.id, resource.secret)

    async def deleting(self, transaction: AsyncConnection, caller: Caller, row: Row) -> None:
        await self._secrets.forget(row.id)

    async def complete(self, by_id: dict[UUID, Webhook]) -> None:
        for webhook_id, webhook in by_id.items():
            webhook.url = f"{self._public_url}/hooks/{webhook_id}"

    async def receive_hook(self, _: None, request: ReceiveHookRequest) -> ReceiveHookResponse:
        """The `webhook-id` is signed, so a request that is sent again, by anyone, gives the same run."""
        if not (row := await self.with_id(parse_id(request.id, "webhook"))):
            raise not_found("webhook", request.id)
        try:
            (await self._secrets.signer(row.id)).verify(request.body, dict(request.headers), json_parse=False)
        except WebhookVerificationError as error:
            raise Unauthenticated(f"the request is not signed as Standard Webhooks has it: {error}") from None
        webhook = self.spec_of(row)
        if webhook.paused:
            raise FailedPrecondition("the webhook is paused")
        run = await self.start_run(row, await _asked(webhook, request.body), request.headers["webhook-id"])
        return ReceiveHookResponse(run_id=run.id)


async def _asked(webhook: Webhook, content: bytes) -> CreateRunRequest:
    body = parsed(content.strip() or b"{}", "the body")
    values = body if isinstance(body, dict) else {"body": body}
    state = (
        {key: encoded(value, key) for key, value in values.items()}
        if webhook.question or webhook.inputs
        else {}
    )
    if webhook.agent:
        question = (
            await template(webhook.question).evaluate(state, "{}") if webhook.question else packed(body).text
        )
        return CreateRunRequest(question=question)
    return CreateRunRequest(
        inputs=packed(await expression(webhook.inputs).evaluate(state, "{}") if webhook.inputs else values)
    )
