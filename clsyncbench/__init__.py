"""What it costs an OpenCL host and device to wait for each other.

Each public name is imported at its first use, so that `--help` and workers pay for no more than they need.
"""

import importlib
from typing import TYPE_CHECKING

from clsyncbench.model.version import __version__ as __version__

if TYPE_CHECKING:
    from clsyncbench.catalogue.benchmark import KnownFault as KnownFault
    from clsyncbench.catalogue.declaring import (
        Sweep as Sweep,
        WideSweep as WideSweep,
        case as case,
    )
    from clsyncbench.model.capabilities import Capability as Capability
    from clsyncbench.model.declaration import ALWAYS as ALWAYS, Metric as Metric, Tag as Tag
    from clsyncbench.model.outcomes import (
        NotSeen as NotSeen,
        Outcome as Outcome,
        SetupError as SetupError,
        require as require,
        verify as verify,
    )
    from clsyncbench.native.pingpong import LINE_WORDS as LINE_WORDS
    from clsyncbench.opencl.device import Device as Device
    from clsyncbench.opencl.kernel import Kernel as Kernel
    from clsyncbench.opencl.memory import Buffer as Buffer, LocalMemory as LocalMemory, SharedMemory as SharedMemory
    from clsyncbench.sampling.calibration import time_calibrated as time_calibrated
    from clsyncbench.sampling.counter import CounterKernel as CounterKernel
    from clsyncbench.sampling.groups import groups_together as groups_together, polls_in as polls_in
    from clsyncbench.sampling.host_sides import (
        Echo as Echo,
        Exchange as Exchange,
        Payload as Payload,
        Slots as Slots,
        SmallPayload as SmallPayload,
        Stream as Stream,
        Swap as Swap,
    )
    from clsyncbench.sampling.launches import (
        time_chain as time_chain,
        time_children as time_children,
        time_copies as time_copies,
        time_launches as time_launches,
        time_relaunches as time_relaunches,
        time_release as time_release,
        time_stage as time_stage,
    )
    from clsyncbench.sampling.litmus import play_litmus as play_litmus, prove_order as prove_order
    from clsyncbench.sampling.load import (
        time_among_threads as time_among_threads,
        time_beside_kernel as time_beside_kernel,
        time_callback_release as time_callback_release,
    )
    from clsyncbench.sampling.loop_kernel import LoopKernel as LoopKernel
    from clsyncbench.sampling.producer_consumer import ProducerConsumer as ProducerConsumer
    from clsyncbench.sampling.proofs import prove_wait as prove_wait
    from clsyncbench.sampling.resident import ResidentKernel as ResidentKernel, time_host_threads as time_host_threads
    from clsyncbench.sampling.samples import Samples as Samples
    from clsyncbench.sampling.second_queue import time_second_queue as time_second_queue
    from clsyncbench.sampling.sizing import (
        seconds_for as seconds_for,
        size_by_trial as size_by_trial,
        working_units as working_units,
    )
    from clsyncbench.sampling.slices import time_calls as time_calls
    from clsyncbench.sampling.startup import time_startup as time_startup
    from clsyncbench.scripting.functions import compare as compare, load as load, run as run

_HOMES = {
    "catalogue.benchmark": ["KnownFault"],
    "catalogue.declaring": ["Sweep", "WideSweep", "case"],
    "model.capabilities": ["Capability"],
    "model.declaration": ["ALWAYS", "Metric", "Tag"],
    "model.outcomes": ["NotSeen", "Outcome", "SetupError", "require", "verify"],
    "native.pingpong": ["LINE_WORDS"],
    "opencl.device": ["Device"],
    "opencl.kernel": ["Kernel"],
    "opencl.memory": ["Buffer", "LocalMemory", "SharedMemory"],
    "sampling.calibration": ["time_calibrated"],
    "sampling.counter": ["CounterKernel"],
    "sampling.groups": ["groups_together", "polls_in"],
    "sampling.host_sides": ["Echo", "Exchange", "Payload", "Slots", "SmallPayload", "Stream", "Swap"],
    "sampling.launches": [
        "time_chain",
        "time_children",
        "time_copies",
        "time_launches",
        "time_relaunches",
        "time_release",
        "time_stage",
    ],
    "sampling.litmus": ["play_litmus", "prove_order"],
    "sampling.load": ["time_among_threads", "time_beside_kernel", "time_callback_release"],
    "sampling.loop_kernel": ["LoopKernel"],
    "sampling.producer_consumer": ["ProducerConsumer"],
    "sampling.proofs": ["prove_wait"],
    "sampling.resident": ["ResidentKernel", "time_host_threads"],
    "sampling.samples": ["Samples"],
    "sampling.second_queue": ["time_second_queue"],
    "sampling.sizing": ["seconds_for", "size_by_trial", "working_units"],
    "sampling.slices": ["time_calls"],
    "sampling.startup": ["time_startup"],
    "scripting.functions": ["compare", "load", "run"],
}


def __getattr__(name: str) -> object:
    if name == "__all__":  # For `import *` in a benchmark's file. Workers import that too, and need no pandas.
        return [public for module, names in _HOMES.items() if module != "scripting.functions" for public in names]
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [name for names in _HOMES.values() for name in names]
