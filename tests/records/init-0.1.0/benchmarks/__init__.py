"""asv's view of clsyncbench's cases. They are declared in clsyncbench/cases, and `clsyncbench list` names them."""

from clsyncbench.airspeed.benchmarks import asv_functions

globals().update(asv_functions())
