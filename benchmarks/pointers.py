"""What wide addresses cost. `kib` is the size of the table with 32-bit entries."""

from typing import Annotated, Any, Literal

import numpy as np

from clsyncbench import (
    Capability,
    Device,
    KnownFault,
    LoopKernel,
    Metric,
    Samples,
    Sweep,
    Tag,
    WideSweep,
    case,
    verify,
    working_units,
)

from . import _glossary as explained

Bits = Literal[32, 64]
Live = Annotated[int, range(1, 129)]
Kib = Annotated[int, tuple(1 << power for power in range(2, 21))]
LOADS: dict[str, Any] = {
    "per": "load",
    "tags": [Tag.ANY_DISTANCE],
    "kib_axis": "kib",
    "metrics": {
        "registers": Metric("registers"),
        "private_bytes": Metric("B", "private"),
        "address_bits": Metric("bits", "in a pointer"),
    },
}
BITS, KIB, MORE_KIB = [32, 64], [16, 512, 131072], [128, 4096, 32768]
INDEX_TYPES = {32: "uint", 64: "ulong"}
# A 32-bit process narrows every address, whatever the index's type.
WIDE_NEEDS = {"bits=64": [Capability.ADDRESSES_64]}
INDEX_NOTE = {"bits=32": "a 32-bit index, not a 32-bit pointer"}
GROUP = 64
# The generator of kernels/pointers.cl: full period for any power of two.
MULTIPLIER, INCREMENT = 1664525, 1013904223


def _gather(
    device: Device,
    index: str,
    live: int,
    kib: int,
    lanes: str,
    via: str = "",
    options: str = "",
) -> Samples:
    words = kib * 256
    shift = 32 - (words.bit_length() - 1)
    table = device.empty(words)
    device.kernel(
        "pointers.cl",
        "number_words",
        table,
        shift,
        defines="INDEX=uint",
        items=words,
        group=GROUP,
        shrinks=True,
    ).run()

    items = GROUP * (1 if device.kind == "simulator" else working_units(device) * (8 if device.on_host_cores else 32))
    random = np.random.default_rng(0)
    # Adjacent lanes keep to aligned rows, which block reads need.
    row = GROUP if lanes == "adjacent" else 1
    stride = (int(words / row * 0.618) | 1) * row
    offsets = random.integers(words // row, size=live, dtype=np.uint64) * np.uint64(row)
    starts = random.integers(words // row, size=items // row, dtype=np.uint64).repeat(row) * np.uint64(row)
    starts += np.arange(items, dtype=np.uint64) % np.uint64(row)
    plan, sums = device.upload(np.array([words - 1, stride, *offsets], np.uint64)), device.zeros(items)
    arguments = (0, device.image_of(table) if via == "IMAGE" else table, plan, device.upload(starts), sums)
    defines = f"GATHER INDEX={index} LIVE={live} {via}"
    kernel = device.kernel(
        "pointers.cl",
        "gather",
        *arguments,
        defines=defines,
        items=items,
        group=GROUP,
        shrinks=True,
        options=options,
    )
    loop_kernel = LoopKernel(kernel)
    samples = loop_kernel.time(items * live)

    iterations = loop_kernel.iterations_done
    in_common = (iterations * int(offsets.sum()) + live * stride * (iterations * (iterations - 1) // 2)) % words
    index_sums = starts * np.uint64(iterations * live % words) + np.uint64(in_common)
    expected = ((index_sums << np.uint64(shift)) + np.uint64(iterations * live)).astype(np.uint32)
    differing = np.count_nonzero(sums.read() != expected)
    verify(differing == 0, f"{differing} of {items} work-items' checksums differ from NumPy's")
    return samples.noting(**kernel.footprint())


def _after(nodes: Any, steps: int, count: int) -> Any:
    """Where the generator takes each node in so many steps, by repeated squaring."""
    multiplier, increment = MULTIPLIER, INCREMENT
    while steps:
        if steps & 1:
            nodes = (nodes * np.uint64(multiplier) + np.uint64(increment)) % np.uint64(count)
        multiplier, increment = multiplier * multiplier % count, (multiplier + 1) * increment % count
        steps >>= 1
    return nodes


def _chase(device: Device, table: object, defines: str, live: int, kib: int) -> Samples:
    count, defines = kib * 256, f"CHASE {defines} LIVE={live}"
    device.kernel(
        "pointers.cl",
        "link_nodes",
        table,
        MULTIPLIER,
        INCREMENT,
        defines=defines,
        items=count,
        group=GROUP,
        shrinks=True,
    ).run()
    # Evenly spaced along the cycle, so that no chain follows in another's tracks.
    starts = np.concatenate(
        [_after(np.zeros(1, np.uint64), chain * (count // live - 1), count) for chain in range(live)]
    )
    nodes = device.upload(starts)
    kernel = device.kernel("pointers.cl", "chase", 0, table, nodes, defines=defines)
    loop_kernel = LoopKernel(kernel)
    samples = loop_kernel.time(live)
    verify(
        np.array_equal(nodes.read(), _after(starts, loop_kernel.iterations_done, count)),
        "the chase ended off NumPy's node",
    )
    return samples.noting(**kernel.footprint())


@case(
    Sweep(live=[2, 32], kib=KIB, bits=BITS),
    Sweep(live=[32], kib=[16], lanes=["adjacent"], bits=BITS),
    WideSweep(live=[2, 8, 16, 32, 64], kib=KIB + MORE_KIB, bits=BITS),
    WideSweep(live=[2, 8, 16, 32, 64], kib=[16, 512], lanes=["adjacent"], bits=BITS),
    glossary=explained.INDICES | explained.LANES,
    version=1,
    needs=WIDE_NEEDS,
    notes=INDEX_NOTE,
    baseline={"bits": 32},
    headlines={"bits=64, live=32, kib=16, lanes=adjacent": "Gather, 64/32 bits"},
    **LOADS,
)
def gather(
    device: Device, bits: Bits, live: Live, kib: Kib, lanes: Literal["scattered", "adjacent"] = "scattered"
) -> Samples:
    """One load, with the whole device loading: each work-item strides `live` indices through one table of words.

    Neighbouring work-items read scattered or adjacent words. A launch that does no iterations is subtracted.
    """
    return _gather(device, INDEX_TYPES[bits], live, kib, lanes)


@case(
    Sweep(live=[1], kib=KIB, bits=BITS),
    Sweep(live=[16], kib=[512], bits=BITS),
    WideSweep(live=[1, 4, 16], kib=KIB + MORE_KIB, bits=BITS),
    glossary=explained.INDICES,
    version=1,
    needs=WIDE_NEEDS,
    notes=INDEX_NOTE,
    baseline={"bits": 32},
    headlines={"bits=64, live=1, kib=512": "Chase, 64/32 bits"},
    **LOADS,
)
def chase(device: Device, bits: Bits, live: Live, kib: Kib) -> Samples:
    """One load by a single work-item that follows `live` chains of indices. The 64-bit table is twice the size."""
    return _chase(device, device.empty(kib * 256, f"u{bits // 8}"), f"INDEX={INDEX_TYPES[bits]}", live, kib)


@case(
    Sweep(link=["pointer", "offset"], kib=[512]),
    WideSweep(link=["pointer", "offset"], kib=KIB + MORE_KIB),
    glossary=explained.LIST_LINK | explained.KIB,
    version=1,
    needs=[Capability.COARSE_SVM, Capability.ADDRESSES_64],
    **LOADS,
)
def svm_chase(device: Device, link: Literal["pointer", "offset"], kib: Kib) -> Samples:
    """One load along a list in SVM, linked by real 64-bit pointers or by 32-bit offsets from a base."""
    defines, size = ("INDEX=ulong POINTERS", 2048 * kib) if link == "pointer" else ("INDEX=uint", 1024 * kib)
    return _chase(device, device.shared("coarse", size), defines, 1, kib)


@case(
    Sweep(via=["buffer", "image", "block_read", "cl1.2"]),
    WideSweep(via=["buffer", "image", "block_read", "cl1.2"], kib=[16, 512]),
    glossary=explained.VIA | explained.KIB,
    version=1,
    needs={"via=image": [Capability.IMAGES], "via=block_read": [Capability.BLOCK_READS]},
    known_faults={
        "via=block_read": KnownFault(
            r"^Portable Computing Language [4-6]\.",
            "intel_sub_group_block_read",
            "PoCL before 7 advertises cl_intel_subgroups, but cannot link its block reads",
        )
    },
    **LOADS,
)
def route(device: Device, via: Literal["buffer", "image", "block_read", "cl1.2"], kib: Kib = 16) -> Samples:
    """`gather(live=32, lanes=adjacent)` with size_t indices, and the proposed ways out of its wide addresses.

    These are an image, sub-group block reads, and -cl-std=CL1.2 in place of the device's newest.
    """
    fetch = via.upper() if via in ("image", "block_read") else ""
    return _gather(
        device,
        "uint" if via == "image" else "size_t",
        32,
        kib,
        "adjacent",
        fetch,
        "-cl-std=CL1.2" if via == "cl1.2" else "",
    )


@case(
    Sweep(kernel=["gather", "chase"]),
    WideSweep(kernel=["gather", "chase"], kib=KIB),
    glossary=explained.KERNEL | explained.KIB,
    version=1,
    **LOADS,
)
def process_width(device: Device, kernel: Literal["gather", "chase"], kib: Kib = 512) -> Samples:
    """`gather(live=32)` or `chase(live=1)` with size_t indices: true 32-bit pointers under --python32.

    A 32-bit process on x86 also has another instruction set, with half the registers.
    """
    bits = device.raw.address_bits
    if kernel == "gather":
        return _gather(device, "size_t", 32, kib, "scattered").noting(address_bits=bits)
    return _chase(device, device.empty(kib * 256, f"u{bits // 8}"), "INDEX=size_t", 1, kib).noting(address_bits=bits)
