"""Citewell's own services, each started by `citewell serve` and told only what it needs."""

import json
import os
import sys

from citewell_cli.local.home import Home
from citewell_cli.local.isolation import server_url
from citewell_cli.local.ports import Ports
from citewell_cli.local.process import HOST, Process, answers_at, listens_on
from citewell_cli.local.programs import Programs
from citewell_cli.topology import SERVICES


def admin_key(home: Home) -> str:
    return f"cw_{home.secret('admin')}"


def services(home: Home, programs: Programs, ports: Ports, *, is_isolated: bool) -> list[Process]:
    return [_service(name, home, programs, ports, is_isolated) for name in SERVICES]


def _service(name: str, home: Home, programs: Programs, ports: Ports, is_isolated: bool) -> Process:
    gateway_url = f"http://{HOST}:{ports['http']}"
    settings = {
        "listen_host": HOST,
        "grpc_port": ports[name],
        "public_url": os.environ.get("CITEWELL_PUBLIC_URL") or gateway_url,
        "service_key": home.secret(f"service.{name}"),
        **{f"{other}_address": f"{HOST}:{ports[other]}" for other in SERVICES},
        **_server_settings(name, home, ports, is_isolated),
        **_own_settings(name, home, programs, ports),
    }
    variables = {
        f"CITEWELL_{setting.upper().replace('-', '_')}": str(value) for setting, value in settings.items()
    }
    return Process(
        name,
        [sys.executable, "-P", "-m", "citewell_cli", "serve", name],
        answers_at(gateway_url, "/healthz") if name == "gateway" else listens_on(ports[name]),
        variables,
        # Retrieval can start while OpenSearch, which is slow to, is still at it.
        [server for server in SERVICES[name] if server != "opensearch"],
    )


def database_url(home: Home, ports: Ports) -> str:
    return f"postgresql://citewell:{home.secret('postgres')}@{HOST}:{ports['postgres']}/postgres"


def _server_settings(name: str, home: Home, ports: Ports, is_isolated: bool) -> dict[str, str]:
    settings = {
        "postgres": {"database_url": database_url(home, ports)},
        "opensearch": {"opensearch_url": server_url(home, "opensearch", ports["opensearch"])},
        "temporal": {
            "temporal_address": f"{HOST}:{ports['temporal']}",
            "temporal_proxy_url": server_url(home, "temporal", ports["temporal"]) if is_isolated else "",
        },
        "nats": {"nats_url": f"nats://{home.secret('nats')}@{HOST}:{ports['nats']}"},
    }
    return {setting: value for server in SERVICES[name] for setting, value in settings[server].items()}


def _own_settings(name: str, home: Home, programs: Programs, ports: Ports) -> dict[str, object]:
    match name:
        case "identity":
            other_workspaces = json.loads(os.environ.get("CITEWELL_BOOTSTRAP_KEYS") or "{}")
            return {
                "master_key": home.secret("master"),
                "other_master_keys": json.dumps(home.old_master_keys()),
                "service_keys": json.dumps(
                    {service: home.secret(f"service.{service}") for service in SERVICES}
                ),
                "bootstrap_keys": json.dumps({**other_workspaces, "default": admin_key(home)}),
            }
        case "retrieval":
            return {
                "blob_url": home.folder("blobs").as_uri(),
                "tesseract": programs.tesseract,
                "vips": programs.vips,
            }
        case "sandbox-broker":
            return {
                "blob_url": home.folder("blobs").as_uri(),
                "sandbox_backend": os.environ.get("CITEWELL_SANDBOX_BACKEND") or "bubblewrap",
                "sandbox_prefix": programs.sandbox,
                "sandbox_sockets": home.folder("sandboxes"),
            }
        case "agent":
            return {"blob_url": home.folder("blobs").as_uri()}
        case "gateway":
            return {"http_port": ports["http"]}
    return {}
