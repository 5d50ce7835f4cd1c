"""The servers that local mode runs, and where they come from."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from citewell.errors import FailedPrecondition
from citewell_cli.local.cache import installed
from citewell_cli.local.conda import conda_prefix
from citewell_cli.local.sandbox import sandbox_prefix
from citewell_cli.output import tell

_PACKAGES = (
    "postgresql==18.6",
    "pgvector==0.8.1",
    "opensearch==3.5.0",
    "openjdk==25.0.2",
    "temporalio-cli==1.7.0",
)
_TESSERACT = "tesseract==5.5.3"
_VIPS = "libvips==8.18.2"  # its program decodes HEIC pictures
_GET_NATS = "put nats-server 2.9 or newer on PATH, as with `dnf install nats-server`"
# Postgres and OpenSearch refuse to run as root. In a user namespace, root is an ordinary user to them.
_AS_ORDINARY_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


@dataclass(frozen=True)
class Programs:
    prefix: Path
    nats: Path
    tesseract: Path
    vips: Path
    sandbox: Path
    not_as_root: list[str]  # goes before a command

    @classmethod
    def install(cls) -> "Programs":
        if sys.platform != "linux":
            raise FailedPrecondition("local mode runs on Linux only")
        return cls(
            not_as_root=_not_as_root(),
            nats=_nats(),
            prefix=conda_prefix(_PACKAGES),
            tesseract=conda_prefix([_TESSERACT]) / "bin/tesseract",
            vips=conda_prefix([_VIPS]) / "bin/vips",
            sandbox=sandbox_prefix(),
        )


def _not_as_root() -> list[str]:
    if os.geteuid():
        return []
    if (
        not shutil.which("unshare")
        or subprocess.run([*_AS_ORDINARY_USER, "true"], capture_output=True).returncode
    ):
        raise FailedPrecondition(
            "Postgres and OpenSearch refuse to run as root, and `unshare --user` doesn't work here; "
            "run this as an ordinary user"
        )
    return _AS_ORDINARY_USER


def _nats() -> Path:
    """conda-forge has no NATS."""
    if found := shutil.which("nats-server"):
        return Path(found)
    return next(installed("nats", _unpack_debian_nats).glob("usr/*bin/nats-server"))


def _unpack_debian_nats(folder: Path) -> None:
    if not shutil.which("apt-get"):
        raise FailedPrecondition(f"NATS is missing: {_GET_NATS}")
    tell("Downloading nats-server from this system's package archive")
    with TemporaryDirectory() as scratch:
        Path(scratch, "lists/partial").mkdir(parents=True)
        # With folders of its own, apt needs no root and changes nothing on the system.
        apt = ["apt-get", "-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}"]
        subprocess.run([*apt, "update"], capture_output=True)  # one broken source need not matter
        download = subprocess.run(
            [*apt, "download", "nats-server"], cwd=scratch, capture_output=True, text=True
        )
        if download.returncode:
            raise FailedPrecondition(f"apt can't download NATS ({download.stderr.strip()}); {_GET_NATS}")
        subprocess.run(["dpkg", "-x", next(Path(scratch).glob("*.deb")), folder], check=True)
