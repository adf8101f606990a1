"""What the `memory` axis means, in every family that has it."""

from clsyncbench.needs import Need

MEMORIES = ["svm", "mapped"]
MEMORY_NEEDS = {"memory=svm": [Need.SVM_ATOMICS], "memory=system": [Need.SYSTEM_SVM, Need.SVM_ATOMICS]}
MAPPED = ["memory=mapped"]
MAPPED_STANDS_IN = "mapped host memory stands in for SVM"
MAPPED_NOTE = {"memory=mapped": MAPPED_STANDS_IN}
