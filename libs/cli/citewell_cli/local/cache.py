"""Downloaded programs, which all of a user's homes share."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def cache_folder() -> Path:
    return user_cache_path("citewell", ensure_exists=True)


def installed(name: str, install: Callable[[Path], None]) -> Path:
    """The folder that `install` has filled. One that was left half filled is filled afresh."""
    folder = cache_folder() / name
    marker = folder / ".complete"
    with FileLock(cache_folder() / f"{name}.lock"):
        if not marker.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            marker.touch()
    return folder
