"""Names, JSON keys and exit codes that programs rely on."""

import os
import shutil
import signal
import stat
import subprocess
import sys

import pytest
import typer

from rasura.cli.app import app
from rasura.toolchain.firmware import firmware_of
from tests.support.contract import assert_promised
from tests.support.site import FIRMWARE_CACHE


def verdicts(outcome):
    return outcome.status, {each["name"]: each["verdict"] for each in outcome.json["devices"]}


def test_each_step_by_hand(cli, tmp_path, monkeypatch):
    def result(*arguments, status=0):
        outcome = cli(*arguments, "--json")
        assert (outcome.status, outcome.json["schema"]) == (status, 1), outcome.stdout
        if "error" not in outcome.json:
            words = 2 if arguments[0] in ("board", "emu", "image", "release") else 1
            assert_promised(" ".join(arguments[:words]), outcome.json)
        return outcome.json

    monkeypatch.setenv("RASURA_HOME", str(tmp_path / "new"))
    result("init")
    assert stat.S_IMODE((tmp_path / "new/verifier.key").stat().st_mode) == 0o600
    assert result("init", status=5)["error"]["code"] == "key-exists"

    assert "virt-m0" in [board["name"] for board in result("board", "list")["boards"]]
    board = result("board", "show", "virt-m0")
    assert board["slot"].keys() == {"address", "length"}
    on = ("--board", "virt-m0")
    image = result("image", "inspect", board["sample_image"], *on)
    result("release", "add", "1.0", board["sample_image"], *on)
    assert result("release", "list")["releases"][0]["slot_sha256"] == image["slot_sha256"]

    port = result("emu", "create", "pump", *on, "--rom", "full")["port"]
    result("enroll", "pump", "--port", port, *on, "--suite", "lms", "--checks", "mac")
    (device,) = result("install", "pump", "--release", "1.0")["devices"]
    assert (device["name"], device["verdict"]) == ("pump", "affirming")
    assert "sample: alive" in result("emu", "run", "pump")["output"]
    result("emu", "infect", "pump", "--address", board["slot"]["address"] + 8192, "--bytes", "00ff")
    result("emu", "power-cycle", "pump")
    result("attest", "--all", status=1)

    ram = result(
        "erase", "pump", "--protocol", "pose-random", "--hash", "sha256", "--region", "ram"
    )
    assert 0 < ram["covered_bytes"] == board["writable_bytes"] - ram["unproven_bytes"]
    whole = result("restore", "pump", "--release", "1.0", "--max-unproven", "32KiB")
    assert (whole["covered_bytes"], whole["unproven_bytes"]) == (board["writable_bytes"], 0)
    assert whole["assumptions"]

    result("release", "revoke", "1.0")
    assert "revoked" in result("status")["devices"][0]["reason"]
    assert result("history", "pump")["events"][0]["kind"] == "enroll"


def test_a_failed_device_outranks_a_silent_one(site, cli, tiny):
    for seed, name in enumerate(("good", "gone", "bad")):
        site.running(name, tiny, seed=seed)
    shutil.rmtree(site.rack.directory("gone"))
    site.rack.infect("bad")
    assert verdicts(cli("attest", "good", "gone", "--json")) == (
        4,
        {"good": "affirming", "gone": "affirming"},
    )
    assert cli("attest", "gone", "bad").status == cli("attest", "--all").status == 1

    reader, writer = os.pipe()
    os.close(reader)
    unread = subprocess.run(site.command_line("attest", "bad"), stdout=writer, stderr=writer)
    os.close(writer)
    assert unread.returncode == 1


@pytest.mark.parametrize(
    ("status", "line"),
    [
        (2, "frobnicate"),
        (2, "emu"),
        (2, "status --frobnicate"),
        (2, "attest"),
        (2, "attest nobody"),
        (2, "attest --all --baud 9600"),
        (2, "attest --all --valid-hours nan"),
        (2, "history x --limit 99999999999999999999999"),
        (2, "enroll x --port emu:x"),
        (2, "enroll x --port emu:x --board virt-m4 --winternitz 99999999999999999999"),
        (2, "enroll \x1b[2J --port emu:x --board virt-m4"),
        (2, "enroll \udcff --port emu:x --board virt-m4"),
        (2, "emu create ../x"),
        (2, "emu create x --sram x"),
        (2, "emu infect x --bytes 0"),
        (2, "emu serve x --drop 2"),
        (2, "board show [/bold]"),
        (2, "image inspect x"),
        (2, "image inspect x --slot 0:99999999999999999999M"),
        (2, "puf assess x --read-bytes 1e99"),
        (3, "image inspect /no/\x1b[2J --board virt-m4"),
        (3, "release add 1 /no/file --board virt-m4"),
        (3, "sig verify --scheme lms --key / --message / --signature /"),
        (3, "sig verify --scheme lms --key /dev/zero --message / --signature /"),
        (3, "demo --image /no/file"),
        (4, "enroll x --port /no/port --board virt-m4"),
        (5, "status --home /no/home"),
        (5, "status --home ~no-such-user/x"),
        (5, "init --home /dev/null/x"),
        (5, "emu create x --home /dev/null"),
    ],
    ids=ascii,
)
def test_a_failure_is_one_message_or_one_object(cli, status, line):
    text, data = cli(*line.split()), cli(*line.split(), "--json")
    assert (text.status, data.status, text.stdout) == (status, status, "")
    assert text.stderr.splitlines()[-1].startswith("error: ")
    assert "\x1b" not in text.stderr
    assert data.json.keys() == {"schema", "error"}
    assert data.json["error"].keys() == {"code", "message"}


def test_home_is_taken_from_either_side_of_the_command_before_the_environment(
    site, cli, monkeypatch
):
    monkeypatch.setenv("RASURA_HOME", "/no/home")
    assert cli("status").status == 5
    assert cli("--home", site.home, "status").status == 0
    assert cli("release", "list", "--home", site.home).status == 0


def test_a_read_only_home_is_a_state_problem(site, tiny):
    site.running("pump", tiny)
    site.verifier.close()
    command = site.command_line("attest", "pump")
    if os.geteuid() == 0:
        command = ["setpriv", "--bounding-set=-dac_override", *command]
        if not shutil.which("setpriv") or subprocess.run([*command[:2], "true"]).returncode:
            pytest.skip("root ignores file modes, and cannot give that up here")
    subprocess.run(["chmod", "-R", "a-w", site.home], check=True)
    done = subprocess.run(command, capture_output=True, text=True)
    subprocess.run(["chmod", "-R", "u+w", site.home], check=True)
    assert (done.returncode, done.stderr.count("\n")) == (5, 1), done.stderr


def test_names_stay_text(site, cli, tiny):
    name, version = "[red]x'\"; -- :smile: ../é", "[/b] 1%s"
    site.blank("pump", tiny)
    sample = firmware_of(tiny, FIRMWARE_CACHE) / "sample.elf"
    assert cli("release", "add", version, sample, "--board", tiny.directory).status == 0
    assert name in cli("enroll", name, "--port", "emu:pump", "--board", tiny.directory).stdout
    shown = cli("install", name, "--release", version).stdout
    assert name in shown
    assert version in shown
    assert verdicts(cli("status", "--json")) == (0, {name: "affirming"})

    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(site.command_line("status"), env=environment, capture_output=True)
    assert b"../\\xe9" in done.stdout


@pytest.mark.parametrize("command", [["erase"], ["restore", "--release", "1.0"]])
def test_a_real_port_is_not_erased_unasked(site, cli, tiny, command):
    site.running("pump", tiny)
    arguments = (*command, "pump", "--port", "/no/port", "--json")
    assert cli(*arguments).json["error"]["code"] == "not-confirmed"
    assert cli(*arguments, "--yes").status == 4


def test_ctrl_c_stops_a_server_with_130(site, tiny):
    site.blank("pump", tiny)
    with subprocess.Popen(
        site.command_line("emu", "serve", "pump"),
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as server:
        assert b"rfc2217://127.0.0.1:" in server.stdout.readline()
        server.send_signal(signal.SIGINT)
    assert server.returncode == 130


def test_every_command_has_help_that_fits_80_columns(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    cli("--help")
    pending = [((), typer.main.get_command(app))]
    while pending:
        words, command = pending.pop()
        shown = cli(*words, "--help").stdout
        assert max(map(len, shown.splitlines())) <= 80, words
        if below := getattr(command, "commands", None):
            assert "...\n" not in shown.partition("Commands:")[2], words
            pending += [((*words, name), each) for name, each in below.items()]
        else:
            assert "--json" in shown, words


def test_a_light_command_loads_no_heavy_layer():
    script = "import sys, rasura.cli; rasura.cli.run(['board', 'list']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "typer" in loaded
    assert not {"sqlalchemy", "alembic", "unicorn", "elftools", "serial"} & set(loaded)
