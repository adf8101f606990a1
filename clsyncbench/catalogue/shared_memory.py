"""What the `memory` axis means, in every family that has it."""

from clsyncbench.model.capabilities import Capability

MEMORIES = ["svm", "mapped"]
MEMORY_NEEDS = {
    "memory=svm": [Capability.SVM_ATOMICS],
    "memory=system": [Capability.SYSTEM_SVM, Capability.SVM_ATOMICS],
}
MAPPED = ["memory=mapped"]
MAPPED_STANDS_IN = "mapped host memory stands in for SVM"
MAPPED_NOTE = {"memory=mapped": MAPPED_STANDS_IN}
