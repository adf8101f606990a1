"""Is the synchronization correct? Each case counts the results that its memory order forbids, and one is `wrong`."""

from typing import Any, Literal, get_args

from clsyncbench import ALWAYS, Capability, Device, Metric, Samples, Sweep, Tag, WideSweep, case, play_litmus

from . import _glossary as explained
from ._shared_memory import MEMORY_NEEDS, RESIDENT, Memory

Test = Literal["message_passing", "store_buffering", "load_buffering", "coherence"]
Order = Literal["relaxed", "acq_rel", "seq_cst", "fence"]
EVERY_TEST = {"test": get_args(Test), "order": get_args(Order)}
ORDER_NEEDS = {
    "order=acq_rel": [Capability.ACQ_REL],
    "order=seq_cst": [Capability.SEQ_CST],
    "order=fence": [Capability.SEQ_CST],
}
LITMUS: dict[str, Any] = {
    "per": "test",
    "unit": "forbidden results",
    "baseline": {"order": "relaxed"},
    "tags": [Tag.LITMUS, Tag.DOCTOR],
    "metrics": {"instances": Metric("instances", is_summed=True), "weak": Metric("weak results", is_summed=True)},
}


def _counted(device: Device, test: str, order: str, partner: str) -> Samples:
    counts = play_litmus(device, test, order, partner)
    return Samples.of(0).noting(instances=counts.instances, weak=counts.weak, is_allowed=counts.is_allowed)


@case(
    Sweep(**EVERY_TEST),
    glossary=explained.LITMUS,
    needs={ALWAYS: [Capability.DEVICE_SCOPE], **ORDER_NEEDS},
    unpromised=[ALWAYS],  # That two work-groups run at once. A forbidden result is `wrong` all the same.
    **LITMUS,
)
def groups(device: Device, test: Test, order: Order) -> Samples:
    """Two work-groups each make two accesses to global memory, at device scope, many times over.

    A weak result is one that no interleaving of the four accesses could give. On a GPU 131,072 instances run in each
    launch. On a CPU device two work-groups meet before each instance.
    """
    return _counted(device, test, order, "groups")


@case(
    Sweep(memory=["svm", "mapped"], **EVERY_TEST),
    WideSweep(memory=["usm"], **EVERY_TEST),
    glossary=explained.MEMORY | explained.LITMUS,
    needs={**MEMORY_NEEDS, **ORDER_NEEDS},
    **LITMUS,
    **RESIDENT,
)
def host(device: Device, memory: Memory, test: Test, order: Order) -> Samples:
    """The host and a resident kernel each make two accesses to shared memory. They meet before each instance.

    A weak result is one that no interleaving of the four accesses could give. The two swap roles each time, so either
    may be the one that reorders.
    """
    return _counted(device, test, order, memory)
