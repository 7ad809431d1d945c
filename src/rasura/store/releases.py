"""Firmware that the owner has approved."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, insert, or_, select, update

from rasura.board import Board
from rasura.errors import StateError, UsageError
from rasura.image import Image, Segment
from rasura.protocol.install import Payload
from rasura.protocol.record import Reference
from rasura.span import Span
from rasura.store.database import Database
from rasura.store.names import check_name
from rasura.store.rows import AnyRow, decode
from rasura.store.schema import releases, segments


@dataclass(frozen=True)
class Release(Reference):
    board: str
    slot: Span
    format: str
    added_at: float
    #: A device refuses a release whose number is below the highest that it has confirmed.
    security: int


class Releases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self, version: str, board: Board, image: Image, now: float, ranks_as: str | None = None
    ) -> Release:
        """Store an image. Adding the same one again changes nothing; another one is refused."""
        same = (
            releases.c.version == check_name(version, "version"),
            releases.c.board == board.name,
        )
        with self._database.writing() as connection:
            row = connection.execute(select(releases).where(*same)).first()
            if row is None:
                twins = select(releases.c.version).where(*_twins(board.name, image.slot_sha256))
                if revoked := connection.scalar(twins.where(releases.c.revoked)):
                    raise StateError(
                        "revoked-release", f"this is release {revoked}, which is revoked"
                    )
                values = {
                    "version": version,
                    "board": board.name,
                    "slot_address": image.slot.address,
                    "slot_length": image.slot.length,
                    "slot_sha256": image.slot_sha256,
                    "format": image.format,
                    "added_at": now,
                    "revoked": False,
                    "image_sha256": Payload.of(image).digest,
                    "ranks_as": ranks_as,
                }
                row = connection.execute(insert(releases).returning(releases), values).one()
                parts = [
                    {"release_id": row.id, "address": part.address, "data": part.data}
                    for part in image.segments
                ]
                connection.execute(insert(segments), parts)
        if (row.slot_sha256, row.ranks_as) != (image.slot_sha256, ranks_as) or row.revoked:
            state = "is revoked" if row.revoked else "exists with other content or another rank"
            raise StateError(
                "release-exists",
                f"release {version} for {board.name} {state}; choose a new version",
            )
        return _release(row)

    def all(self, board: Board | None = None) -> list[Release]:
        """Return the releases, or those that fit a board, in the order of adding."""
        if board is None:
            return self._where()
        return self._where(
            releases.c.board == board.name,
            releases.c.slot_address == board.slot.address,
            releases.c.slot_length == board.slot.length,
        )

    def get(self, version: str, board: Board) -> Release:
        fitting = {release.version: release for release in self.all(board)}
        if version not in fitting:
            there = f"there are {', '.join([*fitting][-8:])}" if fitting else "use `release add`"
            raise UsageError("unknown-release", f"no release {version!r} for {board.name}; {there}")
        return fitting[version]

    def image(self, release: Release) -> Image:
        """Return a release's content, checked against the digest it was added with."""
        query = select(segments).where(segments.c.release_id == release.id)
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(segments.c.address))
            parts = tuple(decode(query, rows, lambda row: Segment(row.address, row.data)))
        image = Image(release.format, release.slot, parts) if parts else None
        if image is None or image.slot_sha256 != release.slot_sha256:
            raise StateError("damaged-release", f"the stored release {release.version} is damaged")
        return image

    def revoke(self, version: str, board: Board | None = None) -> list[Release]:
        """Revoke a version, for one board or for all, and every other with the same content."""
        chosen = [release for release in self.all(board) if release.version == version]
        if not chosen:
            raise UsageError("unknown-release", f"no release {version!r}")
        alike = or_(*(and_(*_twins(each.board, each.slot_sha256)) for each in chosen))
        with self._database.writing() as connection:
            connection.execute(update(releases).where(alike).values(revoked=True))
        return self._where(alike)

    def _where(self, *conditions: ColumnElement[bool]) -> list[Release]:
        query = select(releases).where(*conditions).order_by(releases.c.id)
        with self._database.reading() as connection:
            return decode(query, connection.execute(query), _release)


def _twins(board: str, digest: bytes) -> tuple[ColumnElement[bool], ...]:
    return releases.c.board == board, releases.c.slot_sha256 == digest


def _release(row: AnyRow) -> Release:
    values = row._asdict()
    return Release(slot=Span(values.pop("slot_address"), values.pop("slot_length")), **values)
