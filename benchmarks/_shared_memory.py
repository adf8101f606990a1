"""What the `memory` axis means, in every family that has it."""

from typing import Any, Literal

from clsyncbench import ALWAYS, Capability, Device

Memory = Literal["svm", "usm", "mapped", "system"]
MEMORIES = ["svm", "usm", "mapped"]
MEMORY_NEEDS = {"memory=svm": [Capability.SVM_ATOMICS], "memory=usm": [Capability.USM]}
MAPPED_STANDS_IN = "mapped host memory stands in for SVM"
USM_PROMISE = [Capability.USM_CONCURRENT, Capability.ALL_DEVICES]
# For a kernel that waits for the host. Without forward progress, the two need never run at the same time.
RESIDENT: dict[str, Any] = {
    "unpromised": ["memory=mapped"],
    "promised_by": {ALWAYS: [Capability.FORWARD_PROGRESS], "memory=usm": USM_PROMISE},
    "notes": {"memory=mapped": MAPPED_STANDS_IN},
}


def mailbox_group(device: Device) -> int:
    """The work-items that serve a mailbox: on a GPU many, to keep reads of host memory on their way."""
    return min(256, int(device.raw.max_work_group_size)) if device.kind == "gpu" else 1
