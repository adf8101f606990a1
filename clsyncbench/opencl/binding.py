"""pyopencl, imported at its first use. Benchmark files import `Device`, and listing them must not load OpenCL."""

import importlib
from typing import Any


class _Deferred:
    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = value = getattr(importlib.import_module("pyopencl"), name)
        return value


cl: Any = _Deferred()
