"""Hosts that we lack, as their kernels describe them."""

import os
import sys
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from clsyncbench.host import linux, placement, registrations, shell
from clsyncbench.model.devices import Placement
from clsyncbench.model.text import publishable
from clsyncbench.opencl.driver import with_handles
from clsyncbench.sampling.sizing import units_with_room
from clsyncbench.verdicts.circumstances import what_else_changed
from clsyncbench.workflows.recorder import describe_host

CARD = "0000:03:00.0"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def make(cpus, **files):
        for number in cpus:
            (tmp_path / f"devices/system/cpu/cpu{number}/node{number // 8}").mkdir(parents=True)
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(linux, "SYSFS", tmp_path)
        monkeypatch.setattr(linux, "allowed_cpus", lambda: list(cpus))

    return make


def test_the_timing_thread_avoids_intels_efficiency_cores_and_shares_no_core(machine):
    siblings = {f"devices/system/cpu/cpu{n}/topology/thread_siblings_list": f"{n & ~1}-{n | 1}" for n in range(4)}
    machine(range(8), **siblings, **{"devices/cpu_atom/cpus": "4-7"})
    assert placement.latency_placement() == Placement(3, (0, 1), "performance", 0)


def test_it_takes_a_big_arm_core(machine):
    machine(range(6), **{f"devices/system/cpu/cpu{n}/cpu_capacity": 1024 if n in (2, 3) else 414 for n in range(6)})
    assert placement.latency_placement() == Placement(3, (2,), "performance", 0)


def test_it_goes_near_the_card_if_it_may(machine, monkeypatch):
    machine(range(16), **{f"bus/pci/devices/{CARD}/local_cpulist": "0-5,7"})
    assert placement.latency_placement(CARD) == Placement(7, tuple(range(6)), "", 0, True)
    assert placement.latency_placement() == Placement(15, tuple(range(15)), "", 1)
    monkeypatch.setattr(linux, "allowed_cpus", lambda: [9])
    assert placement.latency_placement(CARD) == Placement(9, (9,), "", 1, False)


def test_an_arm_processor_has_a_name(tmp_path, monkeypatch):
    cores = (
        f"processor\t: 0\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: {part}\n"
        for part in ("0xd4f", "0xd4f", "0xfff")
    )
    (tmp_path / "cpuinfo").write_text("\n".join(cores))
    monkeypatch.setattr(linux, "CPUINFO", tmp_path / "cpuinfo")
    assert linux.cpu_model() == "Neoverse-V2 + Arm 0x41:0xfff"


@pytest.mark.parametrize(("reported", "real", "found"), [(1, 48, 64), (1, 1, 1), (132, 132, 132), (40, 40, 40)])
def test_a_device_with_room_gets_more_work_than_it_reports(reported, real, found):
    assert units_with_room(reported, lambda units: max(1, units / real)) == found


def test_drivers_settings_are_recorded_without_their_paths(monkeypatch):
    given = {
        "HSA_ENABLE_SDMA": "0",
        "NEOReadDebugKeys": "1",
        "CLVK_MAX_CMD_BATCH_SIZE": "1",
        "CLVK_CACHE_DIR": "/home/me",
    }
    monkeypatch.setattr(os, "environ", given | {"EDITOR": "vi"})
    recorded = describe_host("").environment
    assert recorded.keys() == given.keys() and (recorded["HSA_ENABLE_SDMA"], "me" in recorded["CLVK_CACHE_DIR"]) == (
        "0",
        False,
    )


def test_a_driver_with_no_device_gets_its_likely_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(registrations, "DEVICE_NODES", tmp_path)
    assert "RUSTICL_ENABLE" in registrations.why_no_device("/lib/libRusticlOpenCL.so.1", {})
    assert "no device node kfd" in registrations.why_no_device("libamdocl64.so", {})
    (tmp_path / "dri").mkdir()
    (tmp_path / "dri" / "renderD128").touch()
    assert registrations.why_no_device("libigdrcl.so", {}) == ""
    monkeypatch.setattr(os, "access", lambda *_: False)  # The tests may run as root.
    assert "may not open the device node renderD128; join its group" in registrations.why_no_device("libigdrcl.so", {})


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        (r"cannot load 'C:\Users\Ann Lee\AppData\x.dll' (or one of its)", "cannot load 'x.dll' (or one of its)"),
        (r"-IC:/Users/ann/src/a.h and \\server\share\ann\b.cl:3: error", "-Ib.cl:3: error"),
        (r"in C:\Users\Ann Lee, it failed", "in ~, it failed"),
        (r"D:\\build\\ann\\c.dll", "c.dll"),
        ("ratio a:b/c, at 10:30", "ratio a:b/c, at 10:30"),
    ],
)
def test_no_windows_folder_reaches_a_record(said, kept):
    assert publishable(said) == kept


def test_a_printed_command_suits_cmd(monkeypatch):
    monkeypatch.setattr(shell, "IS_WINDOWS", True)
    words = ["clsyncbench", "-b", "a(b=c)", "x|y", r"C:\a b\c.dll", r"C:\c.dll"]
    assert shell.command_line(words) == r'clsyncbench -b "a(b=c)" "x|y" "C:\a b\c.dll" C:\c.dll'
    assert shell.words_of(shell.command_line(words)) == words


def test_a_platform_at_a_high_address_is_known_as_its_drivers():
    high, other = SimpleNamespace(int_ptr=-4096), SimpleNamespace(int_ptr=4096)
    assert with_handles([high, other], [2 * (sys.maxsize + 1) - 4096]) == [high]


def test_two_processors_of_one_name_are_told_apart(monkeypatch, tmp_path):
    monkeypatch.setattr(linux, "CPUINFO", tmp_path / "cpuinfo")
    hosts = []
    for model in (143, 207):
        linux.CPUINFO.write_text(f"cpu family\t: 6\nmodel\t\t: {model}\nmodel name\t: Intel(R) Xeon(R) Processor\n")
        hosts.append((describe_host("made-up"), "", {}))
    assert what_else_changed(*hosts) == "also changed: processor design family 6 model 143 → family 6 model 207"
    assert what_else_changed((replace(hosts[0][0], cpu_design=""), "", {}), hosts[1]) == ""
