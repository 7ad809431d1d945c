"""The device's link library, built for the host, as a source of real packets."""

from rasura.native import load
from rasura.protocol.link_keys import link_key, salted
from rasura.protocol.record import Device
from rasura.store.home import Home


class Node:
    def __init__(self, key: bytes, address: int, epoch: int = 1) -> None:
        self._ffi, self._c = load()
        self._key = self._ffi.new("uint8_t[]", key)
        self._link = self._ffi.new("rasura_link *")
        self.address = address
        self.restart(epoch)

    def restart(self, epoch: int) -> None:
        self._check(self._c.rasura_link_init_at(self._link, self._key, self.address, epoch))

    def seal(self, data: bytes) -> bytes:
        packet = self._ffi.new("uint8_t[]", len(data) + self._c.RASURA_LINK_OVERHEAD)
        self._check(self._c.rasura_link_seal(self._link, packet, data, len(data)))
        return bytes(self._ffi.buffer(packet))

    def acknowledged(self, downlink: bytes) -> list[int]:
        """Return the sequence numbers that a downlink says are stored."""
        message, packet = self._ffi.new("rasura_link_message *"), bytearray(downlink)
        self._c.rasura_link_open(self._link, message, self._ffi.from_buffer(packet), len(packet))
        numbers = range(1, self._link.sequence + 1)
        return [number for number in numbers if self._c.rasura_link_acknowledges(message, number)]

    @staticmethod
    def _check(status: int) -> None:
        if status:
            raise RuntimeError(f"the link library returned {status}")


def link_key_of(home: Home, device: Device) -> bytes:
    """Return the key that an enrolled device's application holds."""
    keys, install_id = device.credentials, device.install_id
    assert keys.link_root
    assert install_id
    root = keys.link_root
    if keys.takes_macs:
        root = salted(root, home.database.seal, keys.device_id, install_id)
    return link_key(root, install_id)
