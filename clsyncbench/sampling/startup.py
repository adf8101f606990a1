"""Time a build that no cache can serve, and the first launch after it."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from clsyncbench.model.protocol import Phase
from clsyncbench.opencl.context import Context
from clsyncbench.opencl.kernel import Kernel
from clsyncbench.opencl.programs import Defines
from clsyncbench.sampling.counter import finishing, run_launches
from clsyncbench.sampling.proofs import prove_wait
from clsyncbench.sampling.samples import Samples, Slice
from clsyncbench.sampling.slices import time_slices
from clsyncbench.sampling.timings import Timings, cpu_seconds


@dataclass(frozen=True)
class Startup:
    build: Samples
    first_launch: Samples


def time_startup(device: Context, file: str | Path, name: str, *arguments: object, defines: Defines) -> Startup:
    """One clBuildProgram, then one launch of one work-item. `defines` must be new each time, or a cache will answer."""
    prove_wait(device)
    recipe, launched = device.programs.recipe(file, device.scope.folder, defines), []
    device.programs.write_source(recipe)
    device.scope.recipes.add(replace(recipe, options="", portable=""))

    def measure(_number: int, _budget_s: float) -> Slice:
        device.enter(Phase.BUILD)
        started, cpu_before_s = time.perf_counter(), cpu_seconds(device)
        program = device.programs.from_source(recipe)
        built = Timings(np.array([time.perf_counter() - started]), cpu_seconds(device) - cpu_before_s)
        kernel = Kernel(device, program, name, arguments)
        launched.append(run_launches(kernel, finishing(kernel), min_samples=1).batches(1))
        return built.batches(1)

    build = time_slices(device, measure, budget_factor=0)
    return Startup(build, Samples((replace(launched[0], core_trip_s=build.slices[0].core_trip_s),)))
