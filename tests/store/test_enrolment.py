"""What enrolment keeps, on modelled and on real SRAM."""

import pytest

from rasura.board import Role
from rasura.errors import InputError, StateError
from rasura.native.keys import Label, derive
from rasura.protocol.messages import Enrolment, Kind
from rasura.verifier import Checks, Options, Verdict
from tests.puf.chips import dumps
from tests.support.attack_bench import (
    IDENTITY_HEADER_BYTES,
    contents,
    flash_of,
    hello,
    puf_key_of,
    seed_of,
)
from tests.support.attack_wire import Recorder, channel_to


def test_a_device_on_real_scum_read_outs_attests_across_power_cycles(site, tiny, shared):
    site.running("dev", tiny, dumps=dumps(shared, "M39"))
    states = set()
    for _ in range(12):
        with site.rack.open("dev") as machine:
            machine.power_cycle()
            states.add(contents(machine, tiny.region(Role.PUF)))
        assert site.verifier.attest("dev").verdict is Verdict.AFFIRMING
    assert len(states) == 12


@pytest.mark.parametrize("name", ["nano1_70C", "nano1_may16"])
def test_read_outs_without_noise_are_refused_and_leave_no_trace(site, tiny, shared, name):
    site.blank("dev", tiny, dumps=dumps(shared, name))
    with pytest.raises(InputError, match="never dropped"):
        site.verifier.enroll("dev", "emu:dev", tiny)
    assert site.verifier.status() == []
    with channel_to(site) as (channel, _):
        assert hello(channel).enrolment == Enrolment.BLANK


@pytest.mark.parametrize("checks", [Checks.BOTH, Checks.SIGNATURE])
def test_the_home_keeps_no_seed_read_out_or_helper_data(site, tiny, checks):
    site.blank("dev", tiny)
    recorder = Recorder()
    with recorder.verifier(site) as verifier:
        verifier.enroll("dev", "emu:dev", tiny, Options(checks))
    with site.rack.open("dev") as machine:
        seed, puf_key = seed_of(machine), puf_key_of(machine)
    stored = b"".join(path.read_bytes() for path in site.home.iterdir() if path.is_file())
    read_out = recorder.replies[Kind.READ_SRAM][2:]
    helper_data = recorder.requests[Kind.ENROL][2 + IDENTITY_HEADER_BYTES :]

    credentials = site.verifier.home.devices.get("dev").credentials
    assert credentials.device_id in stored
    assert not any(secret[:32] in stored for secret in (seed, puf_key, read_out, helper_data))
    # The host can work the PUF's key out of the read-outs, but the device's keys are not below it.
    if checks.mac:
        assert derive(seed, Label.MAC) == credentials.mac_key != derive(puf_key, Label.MAC)
        assert credentials.mac_key not in stored
    assert (credentials.mac_key is None) == (credentials.link_root is None) == (not checks.mac)


def test_a_locked_chip_never_gets_a_second_set_of_helper_data(site, tiny):
    """Two sets together would give its key away."""
    site.running("dev", tiny)
    with site.rack.open("dev") as machine:
        before = flash_of(machine)
    recorder = Recorder()
    with recorder.verifier(site) as verifier:
        verifier.enroll("dev", "emu:dev", tiny)
        with pytest.raises(StateError, match="enrolled as dev"):
            verifier.enroll("alias", "emu:dev", tiny)
    assert not {Kind.READ_SRAM, Kind.ENROL} & set(recorder.requests)
    with site.rack.open("dev") as machine:
        assert flash_of(machine) == before
