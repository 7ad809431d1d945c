"""What an install id means to the link: an address and a key."""

from rasura.native.keys import Label, derive_for, link_key, root_without_isolation
from rasura.protocol import Random
from rasura.protocol.link import ADDRESSES
from rasura.protocol.messages import ID_BYTES
from rasura.protocol.seal import Seal

__all__ = ["address_in", "install_id_for", "link_key", "root_without_isolation", "salted"]


def install_id_for(address: int, random: Random) -> bytes:
    """Return an install id whose low 20 bits are the address, and whose other 108 are random."""
    return (int.from_bytes(random(ID_BYTES)) & -ADDRESSES | address).to_bytes(ID_BYTES, "little")


def address_in(install_id: bytes) -> int:
    return int.from_bytes(install_id, "little") % ADDRESSES


def salted(root: bytes, seal: Seal, device_id: bytes, install_id: bytes) -> bytes:
    """Return what stands in for the link root of a device that takes orders under a MAC."""
    return derive_for(root, Label.SALTED_LINK_ROOT, seal.link_salt(device_id, install_id))
