"""Keeps the machine's other accounts away from OpenSearch and Temporal, which have no passwords here."""

import subprocess
import sys
from dataclasses import replace

from citewell.errors import FailedPrecondition
from citewell_cli.local import namespace, proxy
from citewell_cli.local.home import Home
from citewell_cli.local.ports import Ports
from citewell_cli.local.process import HOST, Process
from citewell_common.settings import Environment

# Each server that needs it, and the names of the ports that its clients use.
ISOLATED_SERVERS = {"opensearch": ("opensearch",), "temporal": ("temporal", "temporal-http")}
NOT_ISOLATED = "this machine's other accounts can reach OpenSearch and Temporal"


class IsolationSettings(Environment):
    trust_local_accounts: bool = False


def choose_isolation() -> bool:
    """Return whether to isolate the servers. Raise if that is impossible, unless the user has accepted it."""
    is_optional = IsolationSettings.from_environment().trust_local_accounts
    attempt = subprocess.run([sys.executable, "-P", "-m", namespace.__name__], capture_output=True, text=True)
    if attempt.returncode and not is_optional:
        raise FailedPrecondition(
            f"this machine doesn't allow user namespaces ({attempt.stderr.strip()}), and without them its "
            "other accounts could read your documents' words in OpenSearch. Allow them (on Ubuntu: "
            "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`), or, if you trust every account "
            "here, as on your own laptop or in a container, set CITEWELL_TRUST_LOCAL_ACCOUNTS=true"
        )
    return not attempt.returncode


def isolated(process: Process, home: Home, ports: Ports) -> Process:
    """Return the process behind its proxy, or unchanged if it checks credentials itself."""
    if process.name not in ISOLATED_SERVERS:
        return process
    port_list = ",".join(str(ports[name]) for name in ISOLATED_SERVERS[process.name])
    return replace(
        process,
        command=[sys.executable, "-P", "-m", proxy.__name__, HOST, port_list, *process.command],
        environment={**process.environment, proxy.LOGIN_VARIABLE: _login(home, process.name)},
    )


def server_url(home: Home, server: str, port: int) -> str:
    """Return a URL with the login for the server's proxy. A server with no proxy ignores the login."""
    return f"http://{_login(home, server)}@{HOST}:{port}"


def _login(home: Home, server: str) -> str:
    return f"citewell:{home.secret(server)}"
