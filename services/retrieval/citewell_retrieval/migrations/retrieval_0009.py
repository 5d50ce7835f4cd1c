"""What a question may call each document. The labels are filled in as outdated entries are rewritten."""

from alembic import op

revision = "retrieval_0009"
down_revision = "retrieval_0008"


def upgrade() -> None:
    op.execute("ALTER TABLE documents ADD COLUMN labels text[] NOT NULL DEFAULT '{}'")
    op.execute("CREATE INDEX documents_by_label ON documents USING gin (labels) WITH (fastupdate = off)")
