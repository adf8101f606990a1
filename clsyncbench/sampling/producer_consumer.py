"""One kernel that sends packets, and one that receives them."""

from collections.abc import Callable

import numpy as np

from clsyncbench.native.launches import time_kernels
from clsyncbench.opencl.kernel import Kernel
from clsyncbench.sampling.proofs import prove_wait
from clsyncbench.sampling.samples import Samples, Slice
from clsyncbench.sampling.slices import time_slices
from clsyncbench.sampling.timings import Timings, run_exactly

# The check after each transfer may take many times as long as the transfer.
MAX_SAMPLES_A_SLICE = 8


class ProducerConsumer:
    """The consumer starts once the producer has ended: OpenCL does not promise that two kernels overlap.

    `check` is called after every transfer, outside the timing, and should `verify` what arrived.
    """

    def __init__(self, producer: Kernel, consumer: Kernel, check: Callable[[], object]) -> None:
        self.producer, self.consumer, self.check, self.device = producer, consumer, check, producer.device
        prove_wait(self.device)
        producer.run()
        consumer.run()
        check()

    def _transfer(self) -> Timings:
        timings = run_exactly(
            self.device, lambda watch: time_kernels(watch, 1, self.producer.launch, self.consumer.launch)
        )
        self.producer.launches += 1
        self.consumer.launches += 1
        self.check()
        return timings

    def time(self, packets: int) -> Samples:
        """For one packet: from the producer's enqueue until clFinish after the consumer."""

        def measure(_number: int, budget_s: float) -> Slice:
            transfers, used_s = [self._transfer()], 0.0
            while not used_s or (used_s < budget_s and len(transfers) < MAX_SAMPLES_A_SLICE):
                transfers.append(self._transfer())
                used_s = sum(float(timings.all_s[0]) for timings in transfers)
            all_s = np.concatenate([timings.all_s for timings in transfers])
            return Timings(all_s, sum(timings.cpu_s for timings in transfers)).batches(packets)

        return time_slices(self.device, measure)
