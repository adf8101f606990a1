"""What the `memory` axis means, in every family that has it."""

from typing import Literal

from clsyncbench import Capability

Memory = Literal["svm", "mapped", "system"]
MEMORIES = ["svm", "mapped"]
SVM_NEEDS = {"memory=svm": [Capability.SVM_ATOMICS]}
MAPPED = ["memory=mapped"]
MAPPED_STANDS_IN = "mapped host memory stands in for SVM"
MAPPED_NOTE = {"memory=mapped": MAPPED_STANDS_IN}
