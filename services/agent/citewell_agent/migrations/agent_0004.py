"""Finds the turns whose calculations repeat the numbers of a deleted source."""

from alembic import op

revision = "agent_0004"
down_revision = "agent_0003"


def upgrade() -> None:
    op.execute("ALTER TABLE turns ADD COLUMN operand_hashes text[]")
    op.execute(
        "CREATE INDEX turns_by_operand ON turns USING gin (operand_hashes) WHERE operand_hashes IS NOT NULL"
    )
