"""What a standing rests on, release and order keys, roll-outs, and a home's owner and marks."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_DEVICES = {
    sa.LargeBinary: ("install_digest", "pending_id", "pending_digest", "restart_nonce"),
    sa.Text: ("revocation", "unanswered"),
    sa.Double: ("tried_at", "unanswered_since", "fresh_boot_at", "restart_asked_at"),
    sa.BigInteger: ("boot_number", "boots_left", "marks_left", "pending_count", "setback"),
}

_CARRY_OVER = (
    "UPDATE devices SET tried_at = checked_at",
    "UPDATE devices SET revocation = reason WHERE stage = 'revoked' AND reason LIKE 'revoked%'",
    # A revocation speaks for every version with the same content.
    """UPDATE releases SET revoked = true WHERE EXISTS (
        SELECT 1 FROM releases AS twin WHERE twin.revoked
        AND twin.board = releases.board AND twin.slot_sha256 = releases.slot_sha256)""",
    # A stored warning follows from the rest of the record, from which `judge` works it out.
    """UPDATE devices SET verdict = 'affirming', reason = 'runs release ' || releases.version
        FROM releases WHERE releases.id = devices.running_id AND devices.verdict = 'warning'""",
    # The history names the last install, unless one was begun after it or the home lost some.
    """UPDATE devices SET install_digest = releases.slot_sha256 FROM releases
        WHERE releases.id = devices.release_id AND devices.install_id IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM links WHERE links.device_id = devices.device_id
            AND (links.issued_id IS NULL OR links.issued_id != devices.install_id))
        AND 'installed release ' || releases.version = (
            SELECT reason FROM events WHERE device = devices.name
            AND kind IN ('install', 'recover') ORDER BY id DESC LIMIT 1)""",
    # An erasure is cited only by the one install that followed it.
    """UPDATE devices SET unproven_bytes = NULL WHERE unproven_bytes IS NOT NULL
        AND NOT holds_fill AND 1 != (
            SELECT count(*) FROM events WHERE device = devices.name AND kind = 'install' AND id > (
                SELECT max(id) FROM events WHERE device = devices.name AND kind = 'erase'))""",
    # Old readings count as confirmed only if nothing but good attestations has followed them.
    """UPDATE devices SET confirmed_reading = coalesce((
        SELECT id FROM readings WHERE device = devices.name AND at < good.at
        ORDER BY id DESC LIMIT 1), 0)
        FROM (SELECT device, max(at) AS at FROM events WHERE kind = 'attest'
            AND verdict IN ('affirming', 'warning') GROUP BY device) AS good
        WHERE good.device = devices.name""",
    """UPDATE readings SET unconfirmable = true
        FROM (SELECT device, max(at) AS at FROM events WHERE verdict = 'contraindicated'
            OR kind IN ('erase', 'install', 'recover') GROUP BY device) AS doubt
        WHERE doubt.device = readings.device AND readings.at <= doubt.at""",
)


def upgrade() -> None:
    for kind, names in _DEVICES.items():
        for name in names:
            op.add_column("devices", sa.Column(name, kind))
    for name in ("confirmed_reading", "turn", "settled_turn", "rewritten_turn"):
        op.add_column("devices", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    for name in ("lapsed", "on_trial", "erased_by_order"):
        op.add_column(
            "devices", sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())
        )
    op.add_column("devices", sa.Column("envelope", sa.LargeBinary))
    for name in ("other_state", "other_id"):
        op.add_column("links", sa.Column(name, sa.LargeBinary))
    op.add_column("releases", sa.Column("image_sha256", sa.LargeBinary))
    op.add_column("releases", sa.Column("ranks_as", sa.Text))
    op.add_column(
        "releases", sa.Column("security", sa.BigInteger, nullable=False, server_default="0")
    )
    op.create_table(
        "release_keys",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("key", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "packages",
        sa.Column("release_id", sa.Integer, sa.ForeignKey("releases.id"), primary_key=True),
        sa.Column("key", sa.LargeBinary, primary_key=True),
        sa.Column("fingerprint", sa.LargeBinary, primary_key=True),
        sa.Column("manifest", sa.LargeBinary, nullable=False),
        sa.Column("signature", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "marks",
        sa.Column("home", sa.Text, primary_key=True),
        sa.Column("commits", sa.BigInteger, nullable=False),
    )
    op.add_column("events", sa.Column("count", sa.BigInteger, nullable=False, server_default="1"))
    op.add_column("events", sa.Column("last_at", sa.Double))
    op.add_column("readings", sa.Column("unconfirmable", sa.Boolean))
    for table in ("events", "readings"):
        op.drop_index(f"ix_{table}_device", table)
        op.create_index(f"{table}_of_a_device", table, ["device", "id"])
    for name in ("order_key", "release_key"):
        op.add_column("devices", sa.Column(name, sa.LargeBinary))
    for name in ("order_count", "security_number"):
        op.add_column("devices", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("generations", sa.Column("run", sa.Text))
    op.create_table(
        "owner",
        sa.Column("proof", sa.LargeBinary, primary_key=True),
        sa.Column("scrubbed", sa.Boolean, nullable=False),
    )
    op.create_table(
        "removed",
        sa.Column("device_id", sa.LargeBinary, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
    )
    op.create_table(
        "settings",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Double, nullable=False),
    )
    _add_rollouts()
    for statement in _CARRY_OVER:
        op.execute(sa.text(statement))


def _add_rollouts() -> None:
    op.create_table(
        "rollouts",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("group_name", sa.Text),
        sa.Column("policy", sa.JSON, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("alert", sa.BigInteger),
        sa.Column("wave", sa.Integer, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("wave_started_at", sa.Double),
        sa.Column("ended_at", sa.Double),
    )
    op.create_table(
        "rollout_devices",
        sa.Column("rollout", sa.Integer, sa.ForeignKey("rollouts.id"), primary_key=True),
        sa.Column("device_id", sa.LargeBinary, primary_key=True),
        sa.Column("board", sa.Text, nullable=False),
        sa.Column("wave", sa.Integer, nullable=False),
        sa.Column("state", sa.Text, nullable=False, index=True),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("excused", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("again", sa.Boolean, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False, server_default="0"),
        sa.Column("due_at", sa.Double),
        sa.Column("holder", sa.LargeBinary, index=True),
        sa.Column("missed_at", sa.Double, index=True),
        sa.Column("silent_since", sa.Double),
        sa.Index("rollout_devices_due", "due_at", "device_id"),
    )
