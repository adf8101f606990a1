"""Run as a script. Imports this package alone, since its neighbours may be built for another interpreter."""

import importlib
import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    spec = importlib.util.spec_from_file_location("clsyncbench", Path(__file__).parents[1] / "__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules["clsyncbench"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["clsyncbench"])
    importlib.import_module("clsyncbench.worker.serve").serve()
