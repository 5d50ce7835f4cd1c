"""Office files and e-books are zip archives."""

from io import BytesIO
from zipfile import ZipFile, is_zipfile

from citewell_retrieval.parsing.content import UnreadableFile

NEEDS_PASSWORD = "it needs a password to open; add a copy without one"

_MAX_EXPANDED_BYTES = 2**30
_ENCRYPTED_OFFICE_FILE = "EncryptedPackage".encode("utf-16-le")


def check_expansion(data: bytes) -> None:
    if is_zipfile(BytesIO(data)):
        if sum(entry.file_size for entry in ZipFile(BytesIO(data)).infolist()) > _MAX_EXPANDED_BYTES:
            raise UnreadableFile(f"it expands to more than the limit of {_MAX_EXPANDED_BYTES // 2**30} GB")
    elif _ENCRYPTED_OFFICE_FILE in data:
        raise UnreadableFile(NEEDS_PASSWORD)
