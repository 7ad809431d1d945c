"""How an order is authenticated. No conversation knows more of that than is said here."""

import hmac
from collections.abc import Iterable, Sequence

from rasura.authority.signer import Signer
from rasura.errors import UsageError
from rasura.protocol.conversation import Call, Conversation, Order, Receipt, send
from rasura.protocol.identity import Options
from rasura.protocol.messages import UNSTAMPED, Hello
from rasura.protocol.record import Device
from rasura.store.keys import Keyring


class Authority:
    """Ends an order with a MAC, or with a signature if the device shares no order key.

    Threads may share one. One that is `busy` reserves signatures by the thousand.
    """

    def __init__(self, keys: Keyring, *, busy: bool = False) -> None:
        self._signer = Signer(keys, busy=busy)

    def root_key(self, options: Options) -> bytes:
        """Return the key that signed orders go back to, for a device with these options."""
        return self._signer.prepare(options)

    def prepare(self, devices: Iterable[Device]) -> None:
        """Make any key that these need. That can take longer than a ROM waits, so do it first."""
        for options in {each.credentials.options for each in devices if _is_signed(each)}:
            self._signer.prepare(options)

    def introduce(self, device: Device, hello: Hello) -> Conversation[Hello]:
        """Make sure that a listening ROM will take the next order. Return its latest hello."""
        if _is_signed(device):
            return (yield from self._signer.introduce(device, hello))
        return hello

    def authenticate(self, device: Device, request: bytes) -> bytes:
        """Return an order with its MAC. It can be kept, and sent any number of times."""
        if (key := device.credentials.order_key) is None:
            raise UsageError(
                "signed-orders",
                f"{device.name} takes only signed orders, as with the first ROM, "
                "--checks signature and --suite xmss; those cannot do this",
            )
        return request + hmac.digest(key, request, "sha256")

    def deliver(self, orders: Sequence[Order]) -> list[Conversation[Receipt]]:
        """Authenticate orders, all at once, and return the conversation that delivers each."""
        signed = iter(self._signer.deliver([each for each in orders if _is_signed(each.device)]))
        return [next(signed) if _is_signed(each.device) else self._send(each) for each in orders]

    def _send(self, order: Order) -> Conversation[Receipt]:
        device, request, work = order
        call = Call(device.credentials.device_id, self.authenticate(device, request), work)
        return Receipt(UNSTAMPED, (yield from send(call)))


def _is_signed(device: Device) -> bool:
    return not device.credentials.takes_macs
