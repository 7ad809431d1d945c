"""The memory engine as a LiteX core. docs/rtl.md shows it in a SoC."""

import re
from typing import Any

from litex.gen import LiteXModule
from litex.soc.interconnect import stream
from litex.soc.interconnect.axi import AXIInterface
from litex.soc.interconnect.csr import CSRStatus
from migen import ClockSignal, Instance, ResetSignal, Signal

from rasura.paths import SOURCES

_FILE_LIST = SOURCES / "rtl" / "engine" / "rasura_engine.f"
_ADDRESS = ("id", "addr", "len", "size", "burst", "prot", "valid")
#: What a master drives on each channel. Its slave drives the rest: `ready`, or on B and R, these.
_REQUESTS = {"aw": _ADDRESS, "w": ("data", "strb", "last", "valid"), "ar": _ADDRESS}
_RESPONSES = {"b": ("id", "resp", "valid"), "r": ("id", "data", "resp", "last", "valid")}


class MemoryEngine(LiteXModule):  # type: ignore[misc]
    """Protects `size` bytes from `origin`, in the first `memory_size` bytes of `memory`.

    Add `bus` to the SoC as a slave, connect `memory` to the memory controller, and feed `key` from
    a true random source. `alarm` must reset the SoC or raise an interrupt that cannot be masked.
    Other keyword arguments are parameters of `rasura_engine`, such as `TreeLevels`.
    """

    def __init__(
        self, platform: Any, origin: int, size: int, memory_size: int, **parameters: int
    ) -> None:
        values = {"IdBits": 1, "StoreBase": 0, **parameters}
        values |= {"WindowBase": origin, "WindowBytes": size, "MemoryBytes": memory_size}
        self.bus = AXIInterface(id_width=values["IdBits"])
        self.memory = AXIInterface(id_width=values["IdBits"])
        self.key = stream.Endpoint([("data", 128)])
        self.alarm = Signal()
        self.cause = CSRStatus(3, name="cause", description="Why the alarm rose, or 0.")

        running = ~ResetSignal()
        self.specials += Instance(
            "rasura_engine",
            **{f"p_{name}": value for name, value in values.items()},
            i_clk_i=ClockSignal(),
            i_rst_ni=running,
            i_s_axi_rst_ni=running,
            i_m_axi_rst_ni=running,
            o_key_request_o=self.key.ready,
            i_key_valid_i=self.key.valid,
            i_key_i=self.key.data,
            o_alarm_o=self.alarm,
            o_alarm_cause_o=self.cause.status,
            **_ports("s_axi", self.bus, master="i", slave="o"),
            **_ports("m_axi", self.memory, master="o", slave="i"),
        )
        for name in re.findall(r"^\w+\.sv$", _FILE_LIST.read_text(), re.MULTILINE):
            platform.add_source(str(_FILE_LIST.with_name(name)))


def _ports(prefix: str, bus: AXIInterface, *, master: str, slave: str) -> dict[str, Signal]:
    """Return an interface as ports of an instance, given the direction of what each side drives."""
    ports: dict[str, Signal] = {}
    for channels, sender, receiver in ((_REQUESTS, master, slave), (_RESPONSES, slave, master)):
        for name, fields in channels.items():
            channel = getattr(bus, name)
            ports |= {f"{sender}_{prefix}_{name}{f}": getattr(channel, f) for f in fields}
            ports[f"{receiver}_{prefix}_{name}ready"] = channel.ready
    return ports
