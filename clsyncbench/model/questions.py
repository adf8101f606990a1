"""What the doctor asks of a device, and what OpenCL itself promises."""

from collections.abc import Collection
from dataclasses import dataclass

from clsyncbench.model.capabilities import Capability


@dataclass(frozen=True)
class Question:
    text: str
    guaranteed: str


QUESTIONS = {
    "starts_unflushed": Question("Does a kernel start without a flush?", "no: flush before you wait for one"),
    "beside_host": Question("Does the host go on while a kernel runs?", "no: a kernel may run inside the flush"),
    "queues_overlap": Question("Do two queues overlap?", "no"),
    "groups_together": Question("How many work-groups run together?", "one"),
    "long_loops": Question("Does a loop go on past 65,535 iterations?", "yes, but a watchdog may end it at 500 ms"),
    "finish_waits": Question("Does clFinish wait for the kernel?", "yes"),
    "mapped_route": Question("Which mapped buffer do host and kernel share?", "none"),
    "timestamps": Question("Do the device's timestamps agree with the host's clock?", "yes"),
}
MEMORIES = {
    "svm": "fine-grained SVM with atomics",
    "usm": "USM on the host",
    "system": "system SVM",
    "fine": "fine-grained SVM",
    "coarse": "coarse-grained SVM, kept mapped",
    "mapped": "a host buffer, kept mapped",
    "buffer": "a buffer, through a second queue",
}
ACCESSES = ("plain", "volatile", "atomic")


def visibility_key(memory: str, access: str) -> str:
    return f"visibility/{memory}/{access}"


def atomics_are_seen(memory: str, advertised: Collection[str]) -> bool:
    """By the specification. It promises nothing of plain or volatile accesses."""
    needs = {
        "svm": [Capability.SVM_ATOMICS],
        "usm": [Capability.USM_CONCURRENT, Capability.ALL_DEVICES],
        "system": [Capability.SVM_ATOMICS, Capability.SYSTEM_SVM],
    }
    return memory in needs and all(capability in advertised for capability in needs[memory])


PROBE_KEYS = (*QUESTIONS, *(visibility_key(memory, access) for memory in MEMORIES for access in ACCESSES))
