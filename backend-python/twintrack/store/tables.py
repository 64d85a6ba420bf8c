"""The tables. A change here needs a migration in alembic/versions."""

from sqlalchemy import JSON, BigInteger, Column, DateTime, ForeignKey, Integer, MetaData, String, Table, Text
from sqlalchemy.schema import UniqueConstraint

# The database may be the app's own, so every name in it starts with this.
PREFIX = "twintrack_"
VERSION_TABLE = f"{PREFIX}alembic_version"

metadata = MetaData()

owners = Table(
    f"{PREFIX}owners",
    metadata,
    Column("owner", Text, primary_key=True),
    # New with each write of the owner's spaces. Random, so that a restored backup cannot repeat one.
    Column("revision", String(36), nullable=False),
)

spaces = Table(
    f"{PREFIX}spaces",
    metadata,
    Column("id", String(36), primary_key=True),
    Column("owner", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("label", Text, nullable=False),
    # A digest of the caseless label. SQLite's lower() knows only ASCII, and PostgreSQL's depends on the locale.
    Column("label_key", String(64), nullable=False),
    Column("description", Text, nullable=False),
    Column("emoji", Text, nullable=False),
    UniqueConstraint("owner", "label_key", name=f"{PREFIX}spaces_label"),
)

agents = Table(
    f"{PREFIX}agents",
    metadata,
    Column("id", String(36), primary_key=True),
    Column(
        "space_id",
        String(36),
        ForeignKey(spaces.c.id, name=f"{PREFIX}agents_space", ondelete="CASCADE"),
        nullable=False,
    ),
    Column("position", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("description", Text, nullable=False),
    UniqueConstraint("space_id", "position", name=f"{PREFIX}agents_position"),
)

calls = Table(
    f"{PREFIX}calls",
    metadata,
    # SQLite numbers rows by itself only in a column whose type is spelled INTEGER.
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("at", DateTime, nullable=False),  # In UTC.
    Column("task", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("track", Text, nullable=False),
    Column("reason", Text),
    Column("repairs", JSON, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("input_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
    Column("ms", Integer, nullable=False),
    Column("message", Text),
    Column("reply", Text),
    Column("owner", Text),  # None for the calls logged before migration 0002.
)
