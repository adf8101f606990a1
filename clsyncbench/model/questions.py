"""What the doctor asks of a device, and what OpenCL itself promises."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Question:
    text: str
    guaranteed: str


QUESTIONS = {
    "starts_unflushed": Question("Does a kernel start without a flush?", "no: flush before you wait for one"),
    "beside_host": Question("Does the host go on while a kernel runs?", "no: a kernel may run inside the flush"),
    "queues_overlap": Question("Do two queues overlap?", "no"),
    "groups_together": Question("How many work-groups run together?", "one"),
    "long_loops": Question("Can a kernel loop for as long as it needs?", "yes"),
    "finish_waits": Question("Does clFinish wait for the kernel?", "yes"),
    "timestamps": Question("Do the device's timestamps agree with the host's clock?", "yes"),
}
MEMORIES = {
    "svm": "fine-grained SVM with atomics",
    "system": "system SVM",
    "fine": "fine-grained SVM",
    "coarse": "coarse-grained SVM, kept mapped",
    "mapped": "a host buffer, kept mapped",
    "buffer": "a buffer, through a second queue",
}
ACCESSES = ("plain", "volatile", "atomic")


def visibility_key(memory: str, access: str) -> str:
    return f"visibility/{memory}/{access}"


def visibility_guaranteed(memory: str, access: str) -> bool:
    """On a device that advertises SVM atomics."""
    return memory in ("svm", "system") and access == "atomic"


PROBE_KEYS = (*QUESTIONS, *(visibility_key(memory, access) for memory in MEMORIES for access in ACCESSES))
