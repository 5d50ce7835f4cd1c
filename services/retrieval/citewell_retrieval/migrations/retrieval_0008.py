"""What a file says of itself: the metadata in its front matter, and a mail's date."""

from alembic import op

revision = "retrieval_0008"
down_revision = "retrieval_0007"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE documents
            ADD COLUMN states_time boolean NOT NULL DEFAULT false,
            ADD COLUMN stated_metadata jsonb NOT NULL DEFAULT '{}'
    """)
