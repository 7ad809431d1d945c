"""The tables as they are today. `migrations/` is how a database gets here."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
)

metadata = MetaData()
_Id = BigInteger().with_variant(Integer, "sqlite")

# One row. It names the seed, and says whether the file has been rid of keys that were not sealed.
owner = Table(
    "owner",
    metadata,
    Column("proof", LargeBinary, primary_key=True),
    Column("scrubbed", Boolean, nullable=False),
)

generations = Table(
    "generations",
    metadata,
    Column("type", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("root_key", LargeBinary, nullable=False),
    Column("certificate", LargeBinary, nullable=False),
    Column("first_leaf", BigInteger, nullable=False),
    Column("next_index", BigInteger, nullable=False),
    Column("retired", Boolean, nullable=False),
    # The run of the machine, or of the database's server, in which it started.
    Column("run", Text),
)

recoveries = Table(
    "recoveries",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("token", LargeBinary, nullable=False),
)

boards = Table(
    "boards",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("description", Text, nullable=False),
)

# The last is the one that new devices get.
release_keys = Table(
    "release_keys",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("key", LargeBinary, nullable=False),
)

releases = Table(
    "releases",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("version", Text, nullable=False),
    Column("board", Text, nullable=False),
    Column("slot_address", BigInteger, nullable=False),
    Column("slot_length", BigInteger, nullable=False),
    Column("slot_sha256", LargeBinary, nullable=False),
    Column("format", Text, nullable=False),
    Column("added_at", Double, nullable=False),
    Column("revoked", Boolean, nullable=False),
    Column("image_sha256", LargeBinary),
    Column("ranks_as", Text),
    Column("security", BigInteger, nullable=False, server_default="0"),
    UniqueConstraint("version", "board", name="one_release_per_version"),
)

segments = Table(
    "segments",
    metadata,
    Column("release_id", ForeignKey("releases.id"), primary_key=True),
    Column("address", BigInteger, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# A release's signed manifest, for one release key and one memory map of its board.
packages = Table(
    "packages",
    metadata,
    Column("release_id", ForeignKey("releases.id"), primary_key=True),
    Column("key", LargeBinary, primary_key=True),
    Column("fingerprint", LargeBinary, primary_key=True),
    Column("manifest", LargeBinary, nullable=False),
    Column("signature", LargeBinary, nullable=False),
)

# How many commits each home has made; see `rasura.store.mark`.
marks = Table(
    "marks",
    metadata,
    Column("home", Text, primary_key=True),
    Column("commits", BigInteger, nullable=False),
)

devices = Table(
    "devices",
    metadata,
    Column("name", Text, primary_key=True),
    Column("device_id", LargeBinary, nullable=False, unique=True),
    Column("stage", Text, nullable=False),
    Column("board", ForeignKey("boards.digest"), nullable=False),
    Column("port", JSON, nullable=False),
    Column("options", JSON, nullable=False),
    # Every key in these tables is sealed.
    Column("mac_key", LargeBinary),
    Column("link_root", LargeBinary),
    Column("order_key", LargeBinary),
    # The next one-time key, and how often it has been asked for without an answer.
    Column("chain_index", BigInteger, nullable=False),
    Column("chain_key", LargeBinary, nullable=False),
    Column("chain_asked", BigInteger, nullable=False),
    Column("release_id", ForeignKey("releases.id")),
    Column("running_id", ForeignKey("releases.id")),
    Column("install_id", LargeBinary),
    Column("quarantine", Text),
    Column("holds_fill", Boolean, nullable=False),
    Column("erase_attempts", Integer, nullable=False),
    Column("unproven_bytes", BigInteger),
    Column("verdict", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("measurement", LargeBinary),
    Column("checked_at", Double),
    Column("expires_at", Double),
    Column("rewound", Boolean),
    Column("operator", LargeBinary),
    Column("envelope", LargeBinary),
    # `rasura.protocol.record.Device` explains the rest.
    Column("install_digest", LargeBinary),
    Column("pending_id", LargeBinary),
    Column("pending_digest", LargeBinary),
    Column("lapsed", Boolean, nullable=False, server_default=false()),
    Column("revocation", Text),
    Column("tried_at", Double),
    Column("unanswered", Text),
    Column("unanswered_since", Double),
    Column("confirmed_reading", BigInteger, nullable=False, server_default="0"),
    Column("turn", BigInteger, nullable=False, server_default="0"),
    Column("settled_turn", BigInteger, nullable=False, server_default="0"),
    Column("rewritten_turn", BigInteger, nullable=False, server_default="0"),
    Column("boot_number", BigInteger),
    Column("fresh_boot_at", Double),
    Column("restart_nonce", LargeBinary),
    Column("restart_asked_at", Double),
    Column("boots_left", BigInteger),
    Column("marks_left", BigInteger),
    Column("release_key", LargeBinary),
    Column("order_count", BigInteger, nullable=False, server_default="0"),
    Column("security_number", BigInteger, nullable=False, server_default="0"),
    Column("pending_count", BigInteger),
    Column("setback", BigInteger),
    Column("on_trial", Boolean, nullable=False, server_default=false()),
    Column("erased_by_order", Boolean, nullable=False, server_default=false()),
)

# Revoked devices whose records have been removed. They are never taken in again.
removed = Table(
    "removed",
    metadata,
    Column("device_id", LargeBinary, primary_key=True),
    Column("name", Text, nullable=False),
    Column("at", Double, nullable=False),
)

inventory = Table(
    "inventory",
    metadata,
    Column("name", Text, primary_key=True),
    Column("group_name", Text, index=True),
    # Only until the device is enrolled.
    Column("board", ForeignKey("boards.digest")),
    Column("port", Text),
    Column("release_id", ForeignKey("releases.id")),
)

events = Table(
    "events",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("device", ForeignKey("devices.name"), nullable=False),
    Column("at", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("detail", JSON(none_as_null=True)),
    Column("count", BigInteger, nullable=False, server_default="1"),
    Column("last_at", Double),
    Index("events_of_a_device", "device", "id"),
)

# Empty, unless `rasura.store.move` has closed this database.
fence = Table(
    "fence",
    metadata,
    Column("token", LargeBinary, primary_key=True),
    Column("state", Text, nullable=False),
    Column("other", Text, nullable=False),
)

links = Table(
    "links",
    metadata,
    Column("address", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False, unique=True),
    # Of an enrolled device. `root` stands in for its link root on a board without isolation.
    Column("device_id", LargeBinary, unique=True),
    Column("root", LargeBinary),
    Column("issued_id", LargeBinary),
    # Of a device that is only registered.
    Column("key", LargeBinary),
    Column("suite", Text),
    # The replay window, and the install id and recovery token under which it holds.
    Column("state", LargeBinary),
    Column("state_id", LargeBinary),
    # The same for the install that was heard before, which can come back during an update.
    Column("other_state", LargeBinary),
    Column("other_id", LargeBinary),
    Column("recovery", LargeBinary),
    Column("heard_at", Double),
    Column("failures", BigInteger),
    Column("failed_at", Double),
)

readings = Table(
    "readings",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("device", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("epoch", BigInteger, nullable=False),
    Column("sequence", BigInteger, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
    # Its firmware was replaced, or the home recovered, before an attestation followed it.
    Column("unconfirmable", Boolean),
    Index("readings_of_a_device", "device", "id"),
)

# How long readings are kept, how far they have been passed on, and what the last backup held.
settings = Table(
    "settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Double, nullable=False),
)

downlinks = Table(
    "downlinks",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("address", ForeignKey("links.address", ondelete="CASCADE"), nullable=False, index=True),
    Column("data", LargeBinary, nullable=False),
    Column("queued_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("sent_at", Double),
    Column("delivered_at", Double),
    # As last sealed.
    Column("packet", LargeBinary),
    Column("epoch", BigInteger),
    Column("number", BigInteger),
)

alerts = Table(
    "alerts",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("device", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("raised_at", Double, nullable=False),
    Column("ended_at", Double),
)

rollouts = Table(
    "rollouts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("version", Text, nullable=False),
    Column("group_name", Text),
    Column("policy", JSON, nullable=False),
    Column("state", Text, nullable=False),
    Column("reason", Text),
    Column("alert", BigInteger),
    Column("wave", Integer, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("wave_started_at", Double),
    Column("ended_at", Double),
)

# `rasura.store.rollout_queue` explains the columns from `again` on.
rollout_devices = Table(
    "rollout_devices",
    metadata,
    Column("rollout", ForeignKey("rollouts.id"), primary_key=True),
    Column("device_id", LargeBinary, primary_key=True),
    Column("board", Text, nullable=False),
    Column("wave", Integer, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("reason", Text, nullable=False),
    Column("excused", Boolean, nullable=False, server_default=false()),
    Column("again", Boolean, nullable=False),
    Column("tries", Integer, nullable=False, server_default="0"),
    Column("due_at", Double),
    Column("holder", LargeBinary, index=True),
    Column("missed_at", Double, index=True),
    Column("silent_since", Double),
    Index("rollout_devices_due", "due_at", "device_id"),
)
