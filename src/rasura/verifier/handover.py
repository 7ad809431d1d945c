"""How devices pass from the factory that enrolled them to the operator whom they obey."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from rasura.authority.release import Sign, signer_for
from rasura.errors import InputError, StateError, UsageError, VerificationError
from rasura.protocol.envelope import Recipient
from rasura.protocol.handover import PublicKey, Record, decode_records, encode_records, envelope_of
from rasura.protocol.identity import KeyType
from rasura.protocol.record import Device, Stage
from rasura.protocol.release_key import fingerprint
from rasura.protocol.signing import root_key
from rasura.store import handover
from rasura.store.home import Home
from rasura.store.inventory import NO_PORT, Inventory
from rasura.store.keyfile import require_new, write_secret
from rasura.store.names import check_name
from rasura.transport import Port
from rasura.transport.port import transport_of

_MAX_RECORDS = 100_000
_decoded = lru_cache(maxsize=8)(PublicKey.decode)


def public_key(home: Home) -> PublicKey:
    """Return what a factory locks devices to, and what checks the records that this home signs."""
    roots = {each: root_key(home.keys.seed, each).public_key for each in KeyType}
    envelope_key = Recipient(home.keys.seed).public
    return PublicKey(roots, home.recovery.token, home.release_keys.current(), envelope_key)


def export_records(
    home: Home,
    file: Path,
    names: Sequence[str] = (),
    *,
    newer: PublicKey | None = None,
    sign: Sign | None = None,
) -> list[Record]:
    """Write signed records to a new file: of these devices, or of all not exported yet.

    The home then keeps their keys only as the operator can read them. `newer` is the operator's
    public key, for devices that were made with one that had no key to encrypt to.
    """
    require_new(file)
    made = [home.devices.get(name) for name in dict.fromkeys(names)]
    made = made or [each for each in home.devices.all() if each.stage is Stage.MADE][:_MAX_RECORDS]
    if not made:
        raise StateError(
            "no-records", "no device waits to be exported; name one to export it again"
        )
    operators = [_operator_of(device) for device in made]
    for device, operator in zip(made, operators, strict=True):
        if operator.roots != operators[0].roots:
            raise UsageError(
                "mixed-operators",
                f"{made[0].name} and {device.name} were made for different operators; "
                "name the devices to export",
            )
    if newer and newer.roots != operators[0].roots:
        raise UsageError("mixed-operators", f"{made[0].name} was made for another operator")
    chains, envelopes = handover.chains(home.database), handover.envelopes(home.database)
    records = [
        Record(
            device.name,
            device.board,
            device.credentials,
            *chains[device.name],
            operator.roots[device.credentials.options.key_type],
            operator.recovery,
            device.release_key,
            envelopes.get(device.name) or _envelope(device, newer or operator),
        )
        for device, operator in zip(made, operators, strict=True)
    ]
    sign = signer_for(home, home.release_keys.current(), sign)
    write_secret(file, [encode_records(records, sign)])
    handover.mark_exported(home.database, records, home.clock())
    return records


def import_records(
    home: Home,
    data: bytes,
    manufacturer: PublicKey,
    *,
    port: str | None = None,
    prefix: str = "",
    dry_run: bool = False,
) -> list[Record]:
    """Enrol all of a factory's records, or none. `{name}` in `port` is each device's name."""
    records = decode_records(data, manufacturer, Recipient(home.keys.seed))
    types = {record.credentials.options.key_type for record in records}
    ours = {each: root_key(home.keys.seed, each).public_key for each in types}
    arrivals, release_keys = [], home.release_keys.known()
    for record in records:
        if record.root_key != ours[record.credentials.options.key_type]:
            raise VerificationError(
                "other-operator", f"{record.name} is locked to another operator's key"
            )
        if record.release_key and record.release_key not in release_keys:
            raise VerificationError(
                "unknown-release-key",
                f"{record.name} obeys the release key {fingerprint(record.release_key)}, which "
                "this home does not know; if it is a former one of yours, run "
                "`rasura key use OLD.pub`, import again, and then `key use` the present one",
            )
        try:
            name = check_name(prefix + record.name, "device name")
        except UsageError as error:
            raise InputError(error.code, error.message) from None
        # Whether an unlocked chip is trusted is not for a factory to say.
        options = replace(record.credentials.options, development=False)
        record = replace(
            record, name=name, credentials=replace(record.credentials, options=options)
        )
        arrivals.append((record, _port(port, record.name).to_record()))
    reason = f"imported from the manufacturer {manufacturer.fingerprint}, and not attested yet"
    handover.adopt(home.database, arrivals, reason, home.clock(), dry_run=dry_run)
    if not dry_run:
        Inventory(home.database).settle(home.releases.all(), home.clock())
    return [record for record, _ in arrivals]


def _envelope(device: Device, operator: PublicKey) -> bytes | None:
    if device.credentials.mac_key is None:
        return None
    if operator.envelope_key is None:
        raise StateError(
            "old-operator-key",
            f"{device.name} was made with a public key that has none to encrypt to; ask its "
            "operator for a new `key export`, and give that as --operator-key",
        )
    return envelope_of(device.credentials, operator.envelope_key)


def _operator_of(device: Device) -> PublicKey:
    if device.operator is None or device.stage not in (Stage.MADE, Stage.EXPORTED):
        raise StateError("no-records", f"{device.name} cannot be exported: {device.reason}")
    return _decoded(device.operator)


def _port(template: str | None, name: str) -> Port:
    """A name comes from outside, so it must not turn a port into another path or URL."""
    if template and "{name}" in template and not all(c.isalnum() or c in "-_" for c in name):
        raise InputError("bad-name", f"{name!r} cannot be part of a port; import without --port")
    port = Port(template.replace("{name}", name) if template else NO_PORT)
    transport_of(port.url)
    return port
