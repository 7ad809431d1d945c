"""What is peculiar to the suite. The tests of verdicts and of hostile networks run it too."""

import pytest

from rasura.errors import UsageError
from rasura.native.xmss import verify_xmss
from rasura.protocol.identity import KeyType
from rasura.protocol.messages import Status
from rasura.verifier import Options, Suite, Verifier
from tests.support.attack_bench import next_challenge
from tests.support.attack_wire import channel_to, refusal

XMSS = KeyType.XMSS_10


def open_key(site, clock):
    """Return a signature from a newly opened home, its public key, and whether a tree was built."""
    steps = []
    with Verifier(site.home, progress=lambda *step: steps.append(step), **clock.options) as new:
        key = new.home.keys.current(XMSS)
        return key.sign(b"message"), key.certificate[6:74], bool(steps)


def test_the_tree_is_cached_and_a_damaged_cache_is_only_built_again(site, clock):
    signature, public, built = open_key(site, clock)
    assert built
    leaves = {signature[:4]}
    (cache,) = (site.home / "trees").iterdir()
    good = cache.read_bytes()
    root_at = good.index(public[4:36])
    for content in good, good[:root_at] + bytes(32) + good[root_at + 32 :], good[:100]:
        cache.write_bytes(content)
        signature, same, built = open_key(site, clock)
        assert (same, built, cache.read_bytes()) == (public, content != good, good)
        assert verify_xmss(public, b"message", signature)
        leaves.add(signature[:4])
    assert len(leaves) == 4


def test_a_device_obeys_no_key_of_another_type(site, tiny):
    site.running("dev", tiny, Options(suite=Suite.XMSS), full=True)
    home = site.verifier.home
    lms, xmss = home.keys.current(), home.keys.current(XMSS)
    assert lms.root_key != xmss.root_key
    request = next_challenge(site).encode()
    request = request[:18] + xmss.certificate[2:6] + request[22:]
    signature = xmss.sign(request)
    with channel_to(site) as (channel, _):
        for wrong in lms.sign(request), signature[:-1], signature[:-1] + bytes([signature[-1] ^ 1]):
            assert refusal(channel, request + wrong) == Status.SIGNATURE
        assert refusal(channel, request + signature) is None


def test_a_rom_without_the_suite_says_which_has_it(site, tiny):
    site.blank("dev", tiny)
    with pytest.raises(UsageError, match="--rom full"):
        site.verifier.enroll("dev", "emu:dev", tiny, Options(suite=Suite.XMSS))
    assert site.verifier.status() == []
    assert not (site.home / "trees").exists()


@pytest.mark.parametrize(
    "given",
    [
        {"winternitz": 16},
        {"height": 10},
        {"suite": Suite.XMSS, "winternitz": 8},
        {"suite": Suite.XMSS, "height": 15},
    ],
)
def test_parameters_of_the_other_suite_are_refused(given):
    with pytest.raises(UsageError):
        Options(**given)


def test_sig_verify_checks_what_the_home_signs(site, clock, cli, tmp_path):
    signature, public, _ = open_key(site, clock)
    for message, status in (b"message", 0), (b"massage", 1):
        arguments = []
        for name, content in {"key": public, "message": message, "signature": signature}.items():
            (tmp_path / name).write_bytes(content)
            arguments += [f"--{name}", tmp_path / name]
        assert cli("sig", "verify", "--scheme", "xmss", *arguments).status == status
