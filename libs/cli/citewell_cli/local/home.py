"""Local mode's data folder."""

import os
import secrets
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from filelock import FileLock
from pydantic import TypeAdapter

from citewell.connection import local_home

_SECRETS = TypeAdapter(dict[str, str])


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def default(cls) -> "Home":
        return cls(local_home())

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    def log(self, name: str) -> Path:
        return self.logs / f"{name}.log"

    def folder(self, name: str) -> Path:
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        (self.path / name).mkdir(0o700, exist_ok=True)
        return self.path / name

    def lock(self, name: str) -> FileLock:
        """The system releases it when its holder dies, so it can't go stale."""
        return FileLock(self.folder("locks") / name, mode=0o600)

    def secret(self, name: str) -> str:
        """Made when first asked for."""
        file = self.path / "secrets.json"
        known = _SECRETS.validate_json(file.read_bytes()) if file.exists() else {}
        if name not in known:
            known[name] = secrets.token_hex(24)
            write_privately(file, _SECRETS.dump_json(known, indent=2).decode())
        return known[name]


def write_privately(path: Path, text: str) -> None:
    """Only the owner can read it, and it is never seen half written."""
    with NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)
