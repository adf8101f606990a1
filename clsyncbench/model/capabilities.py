"""What a device can advertise, and a case can need."""

from enum import StrEnum, auto


class Capability(StrEnum):
    """Records hold these names in lower case, so never rename one. Their wording is free to change."""

    COARSE_SVM = auto()
    FINE_SVM = auto()
    SVM_ATOMICS = auto()
    SYSTEM_SVM = auto()
    ACQ_REL = auto()
    SEQ_CST = auto()
    ALL_DEVICES = auto()
    ATOMICS_64 = auto()
    ADDRESSES_64 = auto()
    PIPES = auto()
    SUB_GROUPS = auto()
    BLOCK_READS = auto()
    IMAGES = auto()
    TIMESTAMPS = auto()
    OUT_OF_ORDER = auto()
    COMMAND_BUFFERS = auto()
    SEMAPHORES = auto()
    DEVICE_ENQUEUE = auto()
    USM = auto()
    USM_CONCURRENT = auto()
    DEVICE_SCOPE = auto()
    FORWARD_PROGRESS = auto()
    PRIORITY_HINTS = auto()
    SUB_DEVICES = auto()


WORDING: dict[str, str] = {
    Capability.COARSE_SVM: "coarse-grained SVM",
    Capability.FINE_SVM: "fine-grained SVM",
    Capability.SVM_ATOMICS: "SVM atomics",
    Capability.SYSTEM_SVM: "system SVM",
    Capability.ACQ_REL: "acquire/release atomics",
    Capability.SEQ_CST: "sequentially consistent atomics",
    Capability.ALL_DEVICES: "the all-devices memory scope",
    Capability.ATOMICS_64: "64-bit atomics",
    Capability.ADDRESSES_64: "64-bit addresses",
    Capability.PIPES: "pipes",
    Capability.SUB_GROUPS: "sub-groups",
    Capability.BLOCK_READS: "sub-group block reads",
    Capability.IMAGES: "images",
    Capability.TIMESTAMPS: "a profiling timer",
    Capability.OUT_OF_ORDER: "out-of-order queues",
    Capability.COMMAND_BUFFERS: "command buffers",
    Capability.SEMAPHORES: "semaphores",
    Capability.DEVICE_ENQUEUE: "device-side enqueue",
    Capability.USM: "unified shared memory (USM) on the host",
    Capability.USM_CONCURRENT: "concurrent atomics on USM",
    Capability.DEVICE_SCOPE: "atomics across work-groups",
    Capability.FORWARD_PROGRESS: "independent forward progress",
    Capability.PRIORITY_HINTS: "priority hints for queues",
    Capability.SUB_DEVICES: "sub-devices",
}


def in_words(capability: str) -> str:
    """A later release's record may hold one that this release does not know."""
    return WORDING.get(capability, capability)
