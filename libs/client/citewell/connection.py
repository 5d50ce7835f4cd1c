"""Which server to talk to, and with what key."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from platformdirs import user_data_path

from citewell.errors import FailedPrecondition, InvalidArgument, Unauthenticated

_FILE = "connection.json"


def local_home() -> Path:
    """Local mode's data folder."""
    return Path(os.environ.get("CITEWELL_HOME") or user_data_path("citewell")).expanduser().resolve()


@dataclass(frozen=True)
class Connection:
    url: str
    api_key: str

    @classmethod
    def local(cls, home: Path) -> "Connection | None":
        try:
            return cls(**json.loads((home / _FILE).read_text()))
        except FileNotFoundError:
            return None

    def as_file(self, home: Path) -> tuple[Path, str]:
        return home / _FILE, json.dumps(asdict(self))

    @classmethod
    def find(cls, url: str | None = None, api_key: str | None = None) -> "Connection":
        """What is given, else the environment, else local mode."""
        url = (url or os.environ.get("CITEWELL_URL", "")).strip().rstrip("/")
        api_key = (api_key or os.environ.get("CITEWELL_API_KEY", "")).strip()
        local = None if url and api_key else cls.local(local_home())
        # The local administrator's key never goes to another server.
        if local and url in ("", local.url):
            url, api_key = local.url, api_key or local.api_key
        if not url:
            raise FailedPrecondition("there is no server to talk to: run `citewell up`, or set CITEWELL_URL")
        if not url.startswith(("http://", "https://")):
            raise InvalidArgument(f"the server's URL must start with http:// or https://, and is {url!r}")
        if not api_key:
            raise Unauthenticated(f"there is no key for {url}: set CITEWELL_API_KEY")
        if not (api_key.isascii() and api_key.isprintable()):
            raise Unauthenticated("the API key has characters that no key has; copy it again")
        return cls(url, api_key)
