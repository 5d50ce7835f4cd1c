"""What is stored for each revision of a document."""

from uuid import UUID

FILE, TEXT, PICTURE = PARTS = ("file", "text", "picture")


def blob_key(workspace: UUID, revision: UUID, part: str) -> str:
    return f"{workspace}/documents/{revision}.{part}"


def checkpoints_folder(workspace: UUID, revision: UUID) -> str:
    return f"{workspace}/checkpoints/{revision}/"


def tables_folder(workspace: UUID, revision: UUID) -> str:
    return f"{workspace}/tables/{revision}/"
