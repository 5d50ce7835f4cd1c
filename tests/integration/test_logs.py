import json

from citewell_cli.topology import SERVICES
from tests.support.runs import QUESTION


def test_services_log_json_with_no_key_and_no_question(stack, admin, agent):
    admin.ask(QUESTION, agent=agent)
    for service in SERVICES:
        log = stack.run("logs", service, "--lines", 10_000).stdout
        assert {json.loads(line)["service"] for line in log.splitlines()} == {service}
        assert stack.admin_key not in log
        assert QUESTION not in log
