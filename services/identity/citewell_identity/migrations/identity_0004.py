"""Drops the impossible counts that 0.1.0 stored, which used up quotas and made sums overflow."""

from alembic import op

revision = "identity_0004"
down_revision = "identity_0003"

_INPUT_IS_POSSIBLE = "input_tokens BETWEEN 0 AND calls * 1e8"
_OUTPUT_IS_POSSIBLE = "output_tokens BETWEEN 0 AND calls * 1e8"


def upgrade() -> None:
    input_tokens = f"CASE WHEN {_INPUT_IS_POSSIBLE} THEN input_tokens ELSE 0 END"
    output_tokens = f"CASE WHEN {_OUTPUT_IS_POSSIBLE} THEN output_tokens ELSE 0 END"
    op.execute(f"""
        UPDATE usage
        SET input_tokens = {input_tokens},
            output_tokens = {output_tokens},
            total_tokens = {input_tokens} + {output_tokens},
            cost = 0
        WHERE NOT ({_INPUT_IS_POSSIBLE} AND {_OUTPUT_IS_POSSIBLE} AND cost BETWEEN 0 AND calls * 1e15)
    """)
