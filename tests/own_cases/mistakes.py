import sys

import numpy as np

from clsyncbench import Exchange, ResidentKernel, Samples, Tag, case, time_launches

from .kinds import OPTIONS


@case()
def raises(device):
    return 1 / 0


@case()
def exits(device):
    sys.exit(3)


@case()
def returns_nothing(device):
    device.zeros(1)


@case(unit="forbidden results", tags=[Tag.LITMUS])
def no_counts(device):
    return Samples.of(0)


@case()
def no_file(device):
    return time_launches(device.kernel("absent.cl", "produce"))


@case()
def no_kernel(device):
    return time_launches(device.kernel("kinds.cl", "absent", options=OPTIONS))


@case()
def too_few_arguments(device):
    return time_launches(device.kernel("kinds.cl", "accumulate", device.zeros(1), options=OPTIONS))


@case()
def wrong_width(device):
    return time_launches(
        device.kernel("kinds.cl", "accumulate", device.zeros(2), np.uint64(1), np.float64(1), options=OPTIONS)
    )


@case()
def uneven_groups(device):
    return time_launches(device.kernel("kinds.cl", "produce", device.zeros(10), items=10, group=4, options=OPTIONS))


@case()
def does_not_compile(device):
    return time_launches(
        device.kernel("kinds.cl", "produce", device.zeros(1), defines="WORD=nonsense", options=OPTIONS)
    )


@case()
def wrong_reply(device):
    host = Exchange(np.ones(2, np.uint32), np.uint32(3))
    return ResidentKernel(device, "kinds.cl", "add_up", 2, host=host, options=OPTIONS).time()
