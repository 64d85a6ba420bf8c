"""Spaces, agents and calls."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "twintrack_owners",
        sa.Column("owner", sa.Text, primary_key=True),
        sa.Column("revision", sa.String(36), nullable=False),
    )
    op.create_table(
        "twintrack_spaces",
        sa.Column("id", sa.String(36), primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("label_key", sa.String(64), nullable=False),
        sa.Column("description", sa.Text, nullable=False),
        sa.Column("emoji", sa.Text, nullable=False),
        sa.UniqueConstraint("owner", "label_key", name="twintrack_spaces_label"),
    )
    op.create_table(
        "twintrack_agents",
        sa.Column("id", sa.String(36), primary_key=True),
        sa.Column("space_id", sa.String(36), nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("description", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["space_id"], ["twintrack_spaces.id"], "twintrack_agents_space", ondelete="CASCADE"),
        sa.UniqueConstraint("space_id", "position", name="twintrack_agents_position"),
    )
    op.create_table(
        "twintrack_calls",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("track", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("repairs", sa.JSON, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("input_tokens", sa.Integer, nullable=False),
        sa.Column("output_tokens", sa.Integer, nullable=False),
        sa.Column("ms", sa.Integer, nullable=False),
        sa.Column("message", sa.Text),
        sa.Column("reply", sa.Text),
    )


def downgrade() -> None:
    op.drop_table("twintrack_calls")
    op.drop_table("twintrack_agents")
    op.drop_table("twintrack_spaces")
    op.drop_table("twintrack_owners")
