"""A packet holds 55 bytes. AVR and MSP430 cycles are those of simavr and mspdebug. A link's RAM is
its state, key and deepest stack. The best peer is the designers' ascon-c, measured once by the same
method: 3,891 cycles in 13,692 bytes on the Cortex-M4, and 10,502 in 3,200 on the Cortex-M0+.

No registry that we use holds ascon-c. Those figures are for its commit 446347f, as `bi32_armv7m`
and `armv6m`. The stack is the most that `init`, `seal` or `open` needs, with a caller and a port
for `init` and the message for `open`. A link's flash holds those and `reply`, with the journal but
no port.
"""

import random
import time
from functools import partial

from bench import peers
from bench.crypto import CPUS, beside_wolfssl, ours
from rasura.lab import kernel
from rasura.lab.kernel import Cost, Program
from rasura.lab.link import costs, devices
from rasura.lab.link.costs import DATA, require
from rasura.native import ascon
from rasura.protocol import link

_CHIPS = {"avr": "atmega328p", "msp430": "msp430", **CPUS}

TITLE = "Ascon and the link"
NAMES = {
    **Cost.names("ascon.m4.packet", "**Ascon on a packet**"),
    **Cost.names("ascon.m4.wolfssl_packet", "wolfSSL"),
    "ascon.m4.packet_over_peer": "times wolfSSL's instructions",
    **Cost.names("ascon.m0.packet", "**Ascon on a packet, Cortex-M0+**"),
    **Cost.names("ascon.m0.wolfssl_packet", "wolfSSL"),
    "ascon.m0.packet_over_peer": "on the Cortex-M0+",
    "ascon.m4.4k_instructions": "instructions to encrypt 4 KiB",
    **{
        f"link.{short}.{name}": meaning
        for short, cpu in _CHIPS.items()
        for name, meaning in (
            ("packet_cycles", f"cycles to seal a packet on `{cpu}`"),
            ("ram_bytes_with_init", "bytes of RAM there"),
            ("flash_bytes", "bytes of flash there"),
        )
    },
    "link.host.packets_per_second": "packets a second on the host, with no storage",
}

_KEY, _NONCE = bytes(range(16)), bytes(range(16, 32))
_ENCRYPT = "rasura_ascon_encrypt"
_WOLFSSL = ["HAVE_ASCON", "WOLFSSL_EXPERIMENTAL_SETTINGS"]


def measure() -> dict[str, float]:
    figures = counts() | {"link.host.packets_per_second": _gateway_speed()}
    for short, cpu in CPUS.items():
        builds = [
            program
            for defines in (_WOLFSSL, [*_WOLFSSL, "WOLFSSL_ASCON_UNROLL"])
            for program in peers.wolfssl(
                cpu, ["peer_encrypt"], "wolfssl_ascon.c", ["ascon.c"], defines
            )
        ]
        their = peers.best(builds, partial(_encrypt, "peer_encrypt", DATA))
        figures |= beside_wolfssl(figures, f"ascon.{short}", "packet", their)
    return figures


def counts() -> dict[str, float]:
    figures: dict[str, float] = {}
    for short, cpu in CPUS.items():
        figures |= _encrypt(_ENCRYPT, DATA, ours(cpu, _ENCRYPT)).figures(f"ascon.{short}.packet")
    long = _encrypt(_ENCRYPT, random.Random(0).randbytes(4096), ours(CPUS["m4"], _ENCRYPT))
    figures["ascon.m4.4k_instructions"] = long.instructions

    entries = [f"rasura_link_{name}" for name in ("init", "seal", "open", "reply")]
    for short, cpu in _CHIPS.items():
        cost = costs.of_link(cpu, link.LinkSuite.ASCON)
        alone = kernel.build(cpu, entries, devices.link_sources())
        figures[f"link.{short}.packet_cycles"] = cost.seal.cycles
        figures[f"link.{short}.ram_bytes_with_init"] = cost.ram_bytes
        figures[f"link.{short}.flash_bytes"] = alone.code_bytes
    return figures


def _encrypt(function: str, data: bytes, program: Program) -> Cost:
    result = program.call(function, bytes(len(data) + 16), data, len(data), _KEY, _NONCE, b"", 0)
    require(result.buffers[0] == ascon.encrypt(_KEY, _NONCE, data), program)
    return Cost.of(program, [result])


def _gateway_speed() -> float:
    device = devices.LinkDevice(CPUS["m4"])
    packets = [device.seal(DATA) for _ in range(200)]
    rounds, started = 100, time.process_time()
    for _ in range(rounds):
        state = link.State()
        for packet in packets:
            state = link.receive(device.peer, state, packet, 0).state
        require(state.accepted == len(packets), device.program)
    return rounds * len(packets) / (time.process_time() - started)
