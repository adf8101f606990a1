"""What a case can need of a device, in the words that explain an `unsupported`."""

from enum import StrEnum


class Capability(StrEnum):
    COARSE_SVM = "coarse-grained SVM"
    FINE_SVM = "fine-grained SVM"
    SVM_ATOMICS = "SVM atomics"
    SYSTEM_SVM = "system SVM"
    ACQ_REL = "acquire/release atomics"
    SEQ_CST = "sequentially consistent atomics"
    ALL_DEVICES = "the all-devices memory scope"
    ATOMICS_64 = "64-bit atomics"
    ADDRESSES_64 = "64-bit addresses"
    PIPES = "pipes"
    SUB_GROUPS = "sub-groups"
    BLOCK_READS = "sub-group block reads"
    IMAGES = "images"
    TIMESTAMPS = "a profiling timer"
    OUT_OF_ORDER = "out-of-order queues"
    COMMAND_BUFFERS = "command buffers"
    SEMAPHORES = "semaphores"
    DEVICE_ENQUEUE = "device-side enqueue"
