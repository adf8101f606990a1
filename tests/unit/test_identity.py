from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, strategies as st

from clsyncbench.records.identity import Build, driver_family, driver_version, hardware_name, version_order
from clsyncbench.records.registry import DeviceRegistry, by_device, partners
from tools.synthetic import DEVICE, run, target

POCL = "Portable Computing Language"


def device(name, platform="Acme", slot="", product="10de:2330", **changes):
    return replace(
        DEVICE, name=name, platform=platform, pci_address=slot, pci_product=product if slot else "", **changes
    )


def names(*nights):
    registry = DeviceRegistry()
    return [[line.device for line in registry.keys(run(night, *targets))] for night, targets in enumerate(nights)]


@pytest.mark.parametrize(
    ("platform", "before", "after", "name"),
    [
        (POCL, "pthread-Intel(R) N150", "cpu-haswell-Intel(R) N150", "Intel N150"),
        (
            POCL,
            "pthread-skylake-avx512-Intel(R) Xeon(R) W-2135",
            "cpu-znver3-Intel(R) Xeon(R) W-2135",
            "Intel Xeon W-2135",
        ),
        (POCL, "pthread--cortex-a72", "cpu-cortex-a72-cortex-a72", "cortex-a72"),
        (POCL, "pthread-0xd4f", "cpu-generic-0xd4f", "0xd4f"),
        (
            "rusticl",
            "zink Vulkan 1.3(Apple M1 (G13G B1))",
            "zink Vulkan 1.4(Apple M1 (G13G B1))",
            "zink(Apple M1 (G13G B1))",
        ),
        (POCL, "pthread-cortex-a72", "cpu-cortex-a72", "cortex-a72"),
        (POCL, "pthread-12th Gen Core i7-1260P", "cpu-icelake-client-12th Gen Core i7-1260P", "12th Gen Core i7-1260P"),
        (
            "rusticl",
            "AMD Radeon Graphics (radeonsi, renoir, LLVM 18.1.8, DRM 3.54, 6.6.62-gentoo)",
            "AMD Radeon Graphics (radeonsi, renoir, ACO, DRM 3.61, 6.14.0)",
            "AMD Radeon Graphics",
        ),
        ("AMD Accelerated Parallel Processing", "gfx902-xnack", "gfx902:xnack-", "gfx902"),
        ("NVIDIA CUDA", "GeForce GTX 1080 Ti", "NVIDIA GeForce GTX 1080 Ti", "GeForce GTX 1080 Ti"),
        (
            "Intel(R) OpenCL",
            "AMD Ryzen 5 5600 6-Core Processor        ",
            "AMD Ryzen 5 5600 6-Core Processor",
            "AMD Ryzen 5 5600 6-Core Processor",
        ),
    ],
)
def test_an_upgrade_that_redecorates_a_name_keeps_its_history(platform, before, after, name):
    assert names([target([], device(before, platform))], [target([], device(after, platform))]) == [
        [name],
        [name],
    ]


AMD, ARM, INTEL_GPU = "AMD Accelerated Parallel Processing", "ARM Platform", "Intel(R) OpenCL Graphics"
ADRENO = "OpenCL 3.0 QUALCOMM build: commit unknown Compiler E031.45.02.06"
CLVK = "3.0 CLVK on Vulkan v1.2.289 driver 100671495"
NAVI = "AMD Radeon RX 6700 XT"


# The strings are from public clinfo output: platform, device, driver version and device version.
@pytest.mark.parametrize(
    ("told", "named"),
    [
        (("NVIDIA CUDA", "Tesla T4", "535.161.08", "OpenCL 3.0 CUDA"), ("nvidia", "Tesla T4", "535.161.08")),
        ((AMD, "Carrizo", "1912.5 (VM)", "OpenCL 2.0 AMD-APP (1912.5)"), ("amd", "Carrizo", "1912.5 (VM)")),
        ((AMD, "gfx902-xnack", "2783.0 (HSA1.1,LC)", "OpenCL 1.2 "), ("amd", "gfx902", "2783.0 (HSA1.1,LC)")),
        (
            (INTEL_GPU, "Intel(R) UHD Graphics 770", "25.18.33578.6", ""),
            ("intel-gpu", "Intel UHD Graphics 770", "25.18.33578.6"),
        ),
        (
            (INTEL_GPU, "Intel(R) Graphics [0x56a0]", "23.35.27191.42", ""),
            ("intel-gpu", "Intel Graphics [0x56a0]", "23.35.27191.42"),
        ),
        (("Apple", "Apple M1", "1.2 1.0", "OpenCL 1.2 "), ("apple", "Apple M1", "1.2 1.0")),
        (
            (ARM, "Mali-G310 r0p0", "3.0", "OpenCL 3.0 r54p1-11eac0.ddd1ced.7fd9299f"),
            ("mali", "Mali-G310 r0p0", "r54p1-11eac0"),
        ),
        (
            (ARM, "Mali-G610 MC6 r0p0", "3.0", "OpenCL 3.0 v1.r32p1-01eac0.54329dee8f16"),
            ("mali", "Mali-G610 MC6 r0p0", "r32p1-01eac0"),
        ),
        ((ARM, "Mali-LODX r0p0", "3.0", "OpenCL 3.0 v1.g13p0-01eac0"), ("mali", "Mali-LODX r0p0", "g13p0-01eac0")),
        (
            ("QUALCOMM Snapdragon(TM)", "QUALCOMM Adreno(TM) 750", ADRENO, ""),
            ("qualcomm-snapdragon-tm", "QUALCOMM Adreno 750", "E031.45.02.06"),
        ),
        (
            ("PowerVR Rogue", "PowerVR Rogue G6230", "1.5@3830101", ""),
            ("powervr-rogue", "PowerVR Rogue G6230", "1.5@3830101"),
        ),
        (
            ("Clover", f"{NAVI} (navi22, LLVM 15.0.6, DRM 3.48, 5.19.0-43-generic)", "22.2.5", ""),
            ("clover", NAVI, "22.2.5"),
        ),
        (("clvk", "Intel(R) HD Graphics 4600 (HSW GT2)", CLVK, ""), ("clvk", "Intel HD Graphics 4600 (HSW GT2)", CLVK)),
        ((POCL, "cpu-haswell-Intel(R) N150", "6.0+debian", ""), ("pocl", "Intel N150", "6.0+debian")),
    ],
)
def test_public_devices_get_a_family_a_name_and_a_version(told, named):
    info = device(told[1], told[0], driver_version=told[2], version=told[3])
    assert (driver_family(info), hardware_name(info), driver_version(info)) == named


def test_a_card_is_known_by_its_slot_whatever_it_is_called():
    old, new = (
        device("Intel(R) Graphics [0x56a0]", slot="0000:03:00.0"),
        device("Intel(R) Arc(TM) A770", slot="0000:03:00.0"),
    )
    swapped = device("Another", slot="0000:03:00.0", product="1002:73df")
    assert names(*([target([], card)] for card in (old, new, swapped))) == [["Intel Graphics [0x56a0]"]] * 2 + [
        ["Another"]
    ]


def test_identical_cards_stay_apart_when_one_is_taken_out():
    first, second = (device("Tesla T4", slot=slot) for slot in ("0000:03:00.0", "0000:81:00.0"))
    assert names([target([], first), target([], second, twin=1)], [target([], second)]) == [
        ["Tesla T4", "Tesla T4 #2"],
        ["Tesla T4 #2"],
    ]


def test_identical_devices_at_one_address_stay_apart_even_when_one_is_measured_alone():
    first, second = (target([], device("Max", slot="0000:03:00.0"), twin=twin, slot_twin=twin) for twin in (0, 1))
    assert names([second], [first, second], [first]) == [["Max #2"], ["Max", "Max #2"], ["Max"]]


def test_a_renumbered_slot_keeps_its_card():
    assert names(*([target([], device("T4", slot=f"0000:0{bus}:00.0"))] for bus in (3, 4))) == [["T4"]] * 2

    def cards(*buses):
        return [
            target([], device("T4", "NVIDIA CUDA", f"0000:0{bus}:00.0", uuid="ab"[twin]), twin=twin)
            for twin, bus in enumerate(buses)
        ]

    alone = target([], device("T4", "NVIDIA CUDA", "0000:09:00.0", uuid="c"))
    assert names(cards(3, 4), cards(4, 5), [alone]) == [["T4", "T4 #2"], ["T4", "T4 #2"], ["T4 #3"]]


def test_one_rule_groups_and_pairs_the_devices_of_two_drivers():
    old = [target([], device("Carrizo", slot="0000:03:00.0"), driver="old"), target([], device("Xeon"), driver="old")]
    new = [
        target([], device("cpu-haswell-Xeon", POCL), driver="new"),
        target([], device("gfx801", slot="0000:03:00.0"), driver="new"),
    ]
    assert partners(old, new) == new[::-1]
    assert by_device(old + new) == [[old[0], new[1]], [old[1], new[0]]]
    elsewhere = target([], device("Carrizo", slot="0000:04:00.0"), driver="new")
    assert len(by_device([old[0], elsewhere])) == 2


def test_a_driver_that_begins_to_tell_slots_splits_nothing():
    told = [target([], device("T4", slot=f"0000:0{twin}:00.0"), twin=twin) for twin in (0, 1)]
    assert names([target([], device("T4"), twin=twin) for twin in (0, 1)], told) == [["T4", "T4 #2"]] * 2


def test_the_user_can_name_a_device_once():
    nights = (
        [target([], device("Carrizo"))],
        [target([], device("gfx801"), given_name="Carrizo")],
        [target([], device("gfx801"))],
    )
    assert names(*nights) == [["Carrizo"]] * 3


def test_versions_are_in_true_order():
    for ordered in (
        ["535.43.22", "535.161.08", "545.23.08"],
        ["3.1+debian", "6.0-rc1", "6.0", "6.0+debian", "10.0"],
        ["r9p0", "r54p1-11eac0"],
    ):
        assert all(version_order(older) < version_order(newer) for older, newer in pairwise(ordered))
    assert (
        driver_version(
            device("Mali-G310 r0p0", "ARM Platform", driver_version="3.0", version="OpenCL 3.0 r54p1-11eac0")
        )
        == "r54p1-11eac0"
    )


@given(
    st.lists(st.integers(0, 10**9), min_size=1, max_size=5),
    st.lists(st.integers(0, 10**9), min_size=1, max_size=5),
)
def test_dotted_numbers_order_as_numbers(first, second):
    assert (version_order(".".join(map(str, first))) < version_order(".".join(map(str, second)))) == (first < second)


def test_a_step_is_labelled_by_version_or_else_label_or_else_hash():
    before = Build("1", "1", "aaa", "monday")
    assert Build("2", "2", "bbb", "tuesday").change_from(before) == "1 → 2"
    assert Build("1", "1", "bbb", "tuesday").change_from(before) == "monday → tuesday"
    assert Build("1", "1", "bbb", "").change_from(before) == "aaa → bbb"
    assert Build("1", "1", "aaa", "tuesday").change_from(before) == ""
