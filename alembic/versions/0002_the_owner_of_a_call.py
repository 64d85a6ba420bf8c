"""The owner of a call."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("twintrack_calls", sa.Column("owner", sa.Text))


def downgrade() -> None:
    op.drop_column("twintrack_calls", "owner")
