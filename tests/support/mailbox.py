"""A mail server on loopback."""

from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from citewell_cli.local.ports import Ports


class Mailbox:
    def __init__(self):
        self._server = Controller(self, hostname="127.0.0.1", port=Ports()["smtp"], ready_timeout=30)
        self.url = f"smtp://127.0.0.1:{self._server.port}"
        self._received = []

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

    def to(self, address):
        return [message for recipients, message in self._received if address in recipients]

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self._received.append(
            (envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default))
        )
        return "250 OK"
