"""An S3 store and a Git server, on loopback."""

import base64
import os
import secrets
import subprocess
from contextlib import suppress
from urllib.parse import urlsplit

import httpx2

from citewell_cli.local.conda import conda_prefix
from citewell_cli.local.ports import Ports
from tests.support.daemons import flags
from tests.support.http_server import LoopbackServer
from tests.support.waiting import eventually

SEAWEED = ["seaweedfs=4.18"]


def start_seaweed(daemons, folder, ports):
    """Gives its credentials, as environment variables. Its S3 port is `ports["blobs"]`."""
    login = {"AWS_ACCESS_KEY_ID": "citewell", "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16)}
    listeners = [
        f"{part}.port{kind}" for part in ("master", "volume", "filer", "admin") for kind in ("", ".grpc")
    ]
    settings = {name: ports[name] for name in (*listeners, "s3.port.grpc", "s3.port.iceberg")} | {
        "dir": folder,
        "s3.port": ports["blobs"],
        **dict.fromkeys(("ip", "ip.bind"), "127.0.0.1"),
        **dict.fromkeys(("webdav", "admin.ui", "master.telemetry"), "false"),
    }
    daemons.start("blobs", [conda_prefix(SEAWEED) / "bin/weed", "mini", *flags(**settings)], login)
    return login


def s3_on_loopback(daemons, folder):
    """Gives its URL and credentials, once it answers."""
    login = start_seaweed(daemons, folder, ports := Ports())
    url = f"http://127.0.0.1:{ports['blobs']}"

    def answers():
        with suppress(httpx2.TransportError):
            return httpx2.get(url, trust_env=False).status_code == 403

    eventually(answers, 120)
    return url, login


class GitServer(LoopbackServer):
    """Serves one repository through git's own `http-backend`, to those who have the token."""

    token = "a-token"

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.bytes_sent = 0
        self.git("init", "--initial-branch=main")
        self.git("config", "uploadpack.allowFilter", "true")

    def git(self, *arguments, **variables):
        who = ["-c", "user.name=Tests", "-c", "user.email=tests@example.com"]
        subprocess.run(
            ["git", *who, *arguments],
            cwd=self.folder,
            env=os.environ | variables,
            check=True,
            capture_output=True,
        )

    def commit(self, files, time="2020-01-01T09:00:00Z"):
        """None deletes a file."""
        for path, content in files.items():
            (file := self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if content is None else file.write_text(content)
        self.git("add", "--all")
        self.git("commit", "--message=Change", GIT_COMMITTER_DATE=time)

    def respond(self, request, body):
        if (
            request.headers.get("Authorization")
            != f"Basic {base64.b64encode(f'git:{self.token}'.encode()).decode()}"
        ):
            return request.start(401, {"WWW-Authenticate": "Basic"})
        url = urlsplit(request.path)
        headers = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in request.headers.items()}
        variables = headers | {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH": os.environ["PATH"],
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": request.command,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        reply = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True).stdout
        head, _, content = reply.partition(b"\r\n\r\n")
        said = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        request.start(int(said.pop("Status", "200").split()[0]), said)
        self.bytes_sent += len(content)
        request.wfile.write(content)
