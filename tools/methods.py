"""Note that a change to anything that can move a number was met with a decision about method versions.

python -m tools.methods                 after raising the `version` of each benchmark whose numbers may move
python -m tools.methods --same-numbers  if none can
"""

import ast
import json
import sys
from pathlib import Path

from clsyncbench.catalogue import essence
from clsyncbench.catalogue.loading import built_in

ROOT = Path(__file__).parents[1]
DECIDED = ROOT / "tests" / "methods.json"
# Whole folders, so that a new file is seen too: kernels, cases, loops, build options, placement and aggregation.
SOURCES = (
    "kernels/*",
    "benchmarks/*.py",
    *(f"clsyncbench/{layer}/*.py" for layer in ("native", "opencl", "sampling", "worker", "supervisor")),
    *(f"clsyncbench/host/{module}.py" for module in ("placement", "linux", "windows")),
    "clsyncbench/records/published.py",
    *(f"clsyncbench/stats/{module}.py" for module in ("distance", "histogram", "intervals")),
)


def digest_of(path: Path) -> str:
    """Comments, docstrings and layout cannot move a number, and are left out."""
    text = path.read_text(encoding="utf-8")
    return essence.digest([essence.of_python(ast.parse(text)) if path.suffix == ".py" else essence.of_c(text)])


def current() -> dict[str, dict[str, object]]:
    paths = sorted(path for pattern in SOURCES for path in ROOT.glob(pattern))
    return {
        "versions": {benchmark.name: benchmark.version for benchmark in built_in().benchmarks},
        "sources": {str(path.relative_to(ROOT)): digest_of(path) for path in paths},
    }


def main() -> None:
    now = current()
    if now["versions"] == json.loads(DECIDED.read_text())["versions"] and "--same-numbers" not in sys.argv:
        sys.exit(__doc__)
    DECIDED.write_text(json.dumps(now, indent=2) + "\n")


if __name__ == "__main__":
    main()
