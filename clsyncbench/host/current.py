"""The operating system that this runs on. `linux` and `windows` offer the same names."""

import sys

if sys.platform == "win32":
    from clsyncbench.host import windows as system
else:
    from clsyncbench.host import linux as system

__all__ = ["system"]
