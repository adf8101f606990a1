"""One case of each kind that docs/your-own-cases.md describes."""

import numpy as np

from clsyncbench import (
    Capability,
    Exchange,
    LocalMemory,
    LoopKernel,
    Metric,
    ProducerConsumer,
    ResidentKernel,
    Sweep,
    Tag,
    case,
    time_chain,
    time_launches,
    verify,
)

OPTIONS = "-I headers -cl-mad-enable"


@case(Sweep(wait=["finish", "event"]), per="launch")
def two_dimensions(device, wait):
    values = np.arange(32 * 16, dtype=np.int32).reshape(32, 16)
    out, tile = device.empty((16, 32), np.int32), LocalMemory(4 * 4 * 4)
    arguments = device.upload(values), out, tile, np.int16(-3)
    kernel = device.kernel("kinds.cl", "transpose", *arguments, items=(16, 32), group=(4, 4), options=OPTIONS)
    samples = time_launches(kernel, wait=wait)
    verify(np.array_equal(out.read(), values.T * -3), "the transpose is wrong")
    return samples


@case(Sweep(how=["launches", "chain"]), per="launch")
def three_dimensions(device, how):
    sums = device.zeros((2, 3, 4), np.uint64)
    kernel = device.kernel("kinds.cl", "accumulate", sums, np.uint64(1 << 40), 1.0, items=(4, 3, 2), options=OPTIONS)
    samples = time_launches(kernel) if how == "launches" else time_chain(kernel, "two_queues", 8)
    verify((sums.read() == kernel.launches << 40).all(), "a launch was lost")
    return samples


@case(
    Sweep(bits=[32, 64]), per="step", baseline={"bits": 32}, metrics={"steps": Metric("steps")}, tags=[Tag.ANY_DISTANCE]
)
def looping(device, bits):
    state = device.zeros(1, f"u{bits // 8}")
    defines = {"WORD": "uint" if bits == 32 else "ulong"}
    loop = LoopKernel(device.kernel("kinds.cl", "step_on", 0, state, defines=defines, options=OPTIONS))
    samples = loop.time()
    verify(state.read()[0] == 3 * loop.iterations_done % (1 << bits), "steps were skipped")
    return samples.noting(steps=loop.iterations_done)


@case(per="round trip", needs=[Capability.SVM_ATOMICS, Capability.ACQ_REL])
def resident(device):
    request = np.arange(8, dtype=np.uint32)
    return ResidentKernel(
        device, "kinds.cl", "add_up", 8, host=Exchange(request, np.uint32(28)), options=OPTIONS
    ).time()


@case(per="round trip")
def wide_swap_in_opencl_1_2(device):
    word = device.upload(np.array([5 << 32 | 1], np.uint64))
    kernel = device.kernel("kinds.cl", "swap_wide", word, defines="BITS=64", options=f"{OPTIONS} -cl-std=CL1.2")
    kernel.run()
    verify(word.read()[0] == 9 << 32 | 2, "only half of the word was swapped")
    return time_launches(kernel)


@case(per="packet")
def handing_over(device):
    between, out = device.zeros(4096), device.zeros(4096)
    producer = device.kernel("kinds.cl", "produce", between, items=4096, options=OPTIONS)
    consumer = device.kernel("kinds.cl", "consume", between, out, items=4096, options=OPTIONS)

    def check():
        verify((out.read() == producer.launches).all(), "a packet is stale")

    return ProducerConsumer(producer, consumer, check).time(4096)
